"""`make sam-local`: each function by `sam local invoke`, from the schedule's event to text in the table.

Given a folder that `sam build` has filled, it does not build again.
"""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from samtranslator.yaml_helper import yaml_parse

from dev import drive, emulator, engine, template
from dev.network import Host
from dev.sample_site import sample_site
from dev.template import Environment
from feedmill.aws.stack import open_stack

_ARTICLES = 3


@dataclass(frozen=True)
class SamFunction:
    name: str
    folder: Path
    host: Host

    @property
    def log(self) -> Path:
        return self.folder.parent / f"{self.name}.log"

    def invoke(self, event: object) -> Any:
        (self.folder / "event.json").write_text(json.dumps(event))
        arguments = ["local", "invoke", template.logical_id(self.name), "--template", "local.json"]
        arguments += ["--env-vars", "env.json", "--event", "event.json", "--container-host", "127.0.0.1"]
        if not self.host.interface.ip.is_loopback:  # Docker Desktop knows the name by itself.
            arguments += ["--add-host", f"{self.host.name}:{self.host.address}"]
        print(f"  $ sam {shlex.join(arguments)}", flush=True)
        with self.log.open("w") as log:
            # In this folder SAM finds no samconfig.toml, which could name a real account's profile.
            done = subprocess.run([emulator.SAM, *arguments], cwd=self.folder, stdout=subprocess.PIPE, stderr=log)
        if done.returncode:
            raise SystemExit(f"{self.log.read_text()}\n`sam local invoke` failed")
        return emulator.read_reply(done.stdout.decode(), self.name, self.log)


def main(built: str | None = None) -> None:
    emulator.use_no_account()
    host = engine.find_host()
    folder = Path(built).resolve() if built else emulator.BUILD_FOLDER
    if not built:
        print("sam build", flush=True)
        emulator.sam_build(folder)
    with sample_site(host=host) as feed_urls:
        parameters = {"FeedUrls": ",".join(feed_urls), "AllowPrivateHosts": "true", "EnableArchive": "true"}
        with emulator.moto_stack(parameters, host=host) as environments:
            _write_files(folder, environments, host)
            print(f"\nmoto and the sample site listen on {host.address}, which a container calls {host.name}.")
            print(f"SAM runs in {os.path.relpath(folder)}. Its first call may have to download Lambda's image.")
            _run({name: SamFunction(name, folder, host) for name in environments}, environments)


def _write_files(folder: Path, environments: Mapping[str, Environment], host: Host) -> None:
    # SAM gives a container the proxy of Docker's own settings.
    no_proxy = dict.fromkeys(["no_proxy", "NO_PROXY"], host.name)
    # An env file can set only the variables that a template declares, and a deployed function needs no endpoint.
    built = yaml_parse((folder / "template.yaml").read_text())
    built["Globals"]["Function"]["Environment"]["Variables"] |= dict.fromkeys(["AWS_ENDPOINT_URL", *no_proxy], "")
    variables = {template.logical_id(name): {**its, **no_proxy} for name, its in environments.items()}
    (folder / "local.json").write_text(json.dumps(built, indent=2))
    (folder / "env.json").write_text(json.dumps(variables, indent=2))


def _run(functions: Mapping[str, SamFunction], environments: Mapping[str, Environment]) -> None:
    print("\nThe schedule fires. One link is dead.")
    drive.tick(functions, environments)
    texts = drive.show_entries(open_stack(emulator.STACK_NAME))
    drive.show_texts(texts, _ARTICLES)
    drive.archive(functions["archive"], environments["archive"], _ARTICLES)


if __name__ == "__main__":
    main(*sys.argv[1:])
