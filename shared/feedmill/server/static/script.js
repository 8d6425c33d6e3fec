// Every page works without this. It adds live updates, dropping a file, and Mend without reloads.

const one = (selector, root = document) => root.querySelector(selector);
const parsed = async (reply) => new DOMParser().parseFromString(await reply.text(), "text/html");
const served = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.outerHTML]));

function warn(text) {
  one("#offline")?.remove();
  one("#notices").append(Object.assign(document.createElement("p"), { id: "offline", className: "note bad", textContent: text }));
}

// Replaces a part of the page, and puts the focus back on the control that had it.
function replace(part, fresh) {
  const focused = part.contains(document.activeElement) && document.activeElement;
  part.replaceWith(fresh);
  if (!focused) return;
  const isSame = (other) => (focused.id ? other.id === focused.id : other.outerHTML === focused.outerHTML);
  [...fresh.querySelectorAll(focused.tagName)].find(isSame)?.focus({ preventScroll: true });
}

function isBeingFilledIn(part) {
  const isTyped = [...part.querySelectorAll("input")].some((input) => input.value !== input.defaultValue);
  return isTyped || part.querySelector("select:focus, select[data-changed]");
}

// While the server works, the page follows it.
async function follow(status, wait) {
  await new Promise((resolve) => setTimeout(resolve, wait));
  await new Promise(requestAnimationFrame); // A hidden tab waits here.
  try {
    const reply = await fetch(location.href);
    if (reply.status !== status) return location.reload();
    const page = await parsed(reply);
    one("#offline")?.remove();
    one("#notices").append(...page.querySelectorAll("#notices > *"));
    for (const part of document.querySelectorAll("[data-live]")) {
      const fresh = page.getElementById(part.id);
      if (!fresh || served.get(fresh.id) === fresh.outerHTML || isBeingFilledIn(part)) continue;
      served.set(fresh.id, fresh.outerHTML);
      replace(part, fresh);
    }
  } catch {
    warn("The server does not answer. Is feedmill serve still running?");
  }
  if (one("[data-busy]")) follow(status, Math.min(wait * 1.2, 3000));
}
if (one("[data-busy]")) follow(Number(one("[data-busy]").dataset.busy), 500);

document.addEventListener("change", ({ target }) => {
  if (target.type === "file" && target.files.length) target.form.requestSubmit();
  if (target.tagName === "SELECT") target.dataset.changed = "";
});

for (const kind of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(kind, (event) => {
    const form = one("form.drop");
    if (!form || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    form.classList.toggle("over", kind === "dragover");
    if (kind !== "drop") return;
    form.elements.file.files = event.dataTransfer.files;
    form.requestSubmit();
  });
}

document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (submitter?.dataset.confirm && !confirm(submitter.dataset.confirm)) return event.preventDefault();
  if (form.id !== "mend" || submitter.value === "apply") return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  try {
    const page = await parsed(await fetch(form.action, { method: "POST", body: new FormData(form, submitter) }));
    const fresh = one("#mend", page);
    if (!fresh) return replace(one("main"), one("main", page));
    one("#selectors", fresh).open ||= one("#selectors").open;
    replace(form, fresh);
  } catch {
    warn("The server does not answer, so nothing was changed. Is feedmill serve still running?");
    scrollTo(0, 0);
  } finally {
    form.ariaBusy = null;
  }
});
