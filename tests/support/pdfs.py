"""Small PDFs, written by hand."""

import textwrap


def pdf(*pages, info="", catalog="", names=None):
    """Each page is a list of (x, y, text), (x, y, text, size) or raw operators, drawn in that order. None is broken.

    /F1 is Helvetica, and /F2 Symbol. `names` says which text a character of /F1 stands for.
    """
    pairs = " ".join(f"<{ord(char):02x}> <{text.encode('utf-16-be').hex()}>" for char, text in (names or {}).items())
    cmap = f"begincmap {len(names or {})} beginbfchar {pairs} endbfchar endcmap"
    font = "<< /Type /Font /Subtype /Type1 /BaseFont"
    fonts = f"<< /F1 {font} /Helvetica /Encoding /WinAnsiEncoding /ToUnicode 4 0 R >> /F2 {font} /Symbol >> >>"
    objects = [f"<< /Type /Catalog /Pages 2 0 R {catalog} >>", "", fonts]
    objects += [f"<< /Length {len(cmap)} >>\nstream\n{cmap}\nendstream", f"<< {info} >>"]
    for page in pages:
        drawn = "\n".join(each if isinstance(each, str) else _drawn(*each) for each in page or [])
        objects.append(f"<< /Length {len(drawn)} >>\nstream\n{drawn}\nendstream")
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents {len(objects)} 0 R "
            "/Resources << /Font 3 0 R >> >>"
        )
    kids = " ".join(f"{999 if page is None else 7 + 2 * n} 0 R" for n, page in enumerate(pages))
    objects[1] = f"<< /Type /Pages /Count {len(pages)} /Kids [{kids}] >>"
    body, table = "%PDF-1.4\n", ""
    for number, each in enumerate(objects, start=1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{each}\nendobj\n"
    size = len(objects) + 1
    trailer = f"trailer\n<< /Size {size} /Root 1 0 R /Info 5 0 R >>\nstartxref\n{len(body)}\n%%EOF\n"
    return f"{body}xref\n0 {size}\n0000000000 65535 f \n{table}{trailer}".encode("latin-1")


def _drawn(x, y, text, size=10):
    return f"BT /F1 {size} Tf 0 Ts {x} {y} Td ({text}) Tj ET"


def column(paragraphs, x=72, width=90, top=700):
    """Lines for `pdf`, with an empty one between paragraphs."""
    lines = [line for paragraph in paragraphs for line in [*textwrap.wrap(paragraph, width), ""]]
    return [(x, top - 12 * n, line) for n, line in enumerate(lines) if line]
