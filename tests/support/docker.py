"""As much of Docker's API as `sam local invoke` uses, on a socket of our own, and network namespaces to run it in."""

import contextlib
import ctypes
import io
import json
import os
import re
import socket
import socketserver
import struct
import subprocess
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler

from dev import emulator


class FakeDocker(socketserver.ThreadingUnixStreamServer):
    """It notes each container that is asked for, and refuses it unless there is a `start(request, layer)`."""

    daemon_threads = True

    def __init__(self, folder, system="Debian GNU/Linux 13", bridge=(), security=(), start=None):
        super().__init__(str(folder / "docker.sock"), _Handler)
        self.url, self.image, self.start = f"unix://{self.server_address}", folder / "image", start
        self.info = {"OperatingSystem": system, "SecurityOptions": list(security)}
        self.bridge = {"IPAM": {"Config": list(bridge)}}
        self.asked_for, self.process, self.running = [], None, contextlib.ExitStack()
        self.on_create = lambda request: None
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def server_close(self):
        self.shutdown()
        self.running.close()
        super().server_close()


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        docker, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        match self.command, *re.sub(r"^/v[\d.]+|\?.*", "", self.path).split("/")[1:]:
            case "GET", "_ping" | "version":
                self.reply({"ApiVersion": "1.44"})
            case "GET", "info":
                self.reply(docker.info)
            case "GET", "networks", "bridge":
                self.reply(docker.bridge)
            case "GET", "images", *_:
                self.reply({"message": "No such image"}, 404)
            case "POST", "build":
                if not docker.image.exists():
                    with tarfile.open(fileobj=io.BytesIO(body)) as context:
                        context.extractall(docker.image, filter="data")
                self.reply({"stream": "built"})
            case "POST", "containers", "create":
                docker.asked_for.append(json.loads(body))
                docker.on_create(docker.asked_for[-1])
                self.reply(*(({"Id": "c"}, 201) if docker.start else ({"message": "no engine here"}, 500)))
            case "GET", "containers", "c", "json":
                state = {"Status": "running" if docker.process else "created", "OOMKilled": False}
                self.reply({"Id": "c", "State": state, "Config": {"Tty": False}})
            case "POST", "containers", "c", "start":
                container = docker.start(docker.asked_for[-1], docker.image / "FeedmillLayer/python")
                docker.process = docker.running.enter_context(container)
                self.reply({})
            case "POST", "containers", "c", "attach":
                self.send_response(200)
                self.end_headers()
                with contextlib.suppress(OSError, ValueError):
                    for line in docker.process.stdout:
                        self.wfile.write(struct.pack(">BxxxL", 2, len(line)) + line)
            case "DELETE", "containers", "c":
                docker.process = None
                docker.running.close()
                self.reply({})
            case _:
                self.reply({"message": f"the fake has no {self.command} {self.path}"}, 501)

    do_GET = do_POST = do_DELETE = answer  # noqa: N815

    def reply(self, value, status=200):
        data = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def variables(request):
    """Returns a container's environment. Of two values, the later counts."""
    return dict(each.split("=", 1) for each in request["Env"])


class Namespace:
    """A network with only loopback, until it is linked to another. It needs root."""

    def __enter__(self):
        command = ["unshare", "--net", "sh", "-c", "ip link set lo up && echo && exec cat"]
        self._holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._holder.stdout.readline()
        self.pid = self._holder.pid
        self.enter = ["nsenter", f"--net=/proc/{self.pid}/ns/net"]
        return self

    def __exit__(self, *_):
        self._holder.communicate()

    def link(self, other, name, prefix):
        """Gives this one the address `prefix`.1, and the other `prefix`.2 with this one as its gateway."""
        self._ip(f"link add name {name} type veth peer name eth0 netns {other.pid}")
        self._ip(f"address add {prefix}.1/24 dev {name}", f"link set {name} up")
        other._ip(f"address add {prefix}.2/24 dev eth0", "link set eth0 up", f"route add default via {prefix}.1")

    def socket(self):
        def make():
            with open(f"/proc/{self.pid}/ns/net") as namespace:  # noqa: PTH123
                assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0
            return socket.socket()

        with ThreadPoolExecutor(1) as thread:  # Only that thread moves.
            return thread.submit(make).result()

    def _ip(self, *commands):
        subprocess.run([*self.enter, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


@contextlib.contextmanager
def container(request, layer, *, python, inside, host):
    """Runs the emulator with a request's variables, hosts, code and published port."""
    config, environment = request["HostConfig"], variables(request)
    hosts = layer.parents[1] / "hosts"
    names = ["localhost:127.0.0.1", *config.get("ExtraHosts", [])]
    hosts.write_text("".join("{1} {0}\n".format(*each.split(":")) for each in names))
    (code,) = (bind.split(":")[0] for bind in config["Binds"] if bind.split(":")[1] == request["WorkingDir"])
    environment |= {"PYTHONPATH": str(layer), "PYTHONDONTWRITEBYTECODE": "1", "PATH": os.environ["PATH"]}
    command = [*inside.enter, "unshare", "--mount-proc", "--pid", "--kill-child"]
    command += ["sh", "-c", 'mount --bind "$0" /etc/hosts && exec "$@"', hosts]
    command += [emulator.emulator_program(), *request["Entrypoint"][1:]]
    command += [python, "-m", "awslambdaric", environment["AWS_LAMBDA_FUNCTION_HANDLER"]]
    (published,) = config["PortBindings"]["8080/tcp"]
    options = {"cwd": code, "env": environment, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, **options) as process, host.socket() as listener:
        try:
            while not _listens(inside):
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(0.05)
                    raise AssertionError(process.stdout.read())
            listener.bind((published["HostIp"], int(published["HostPort"])))
            listener.listen()
            threading.Thread(target=_publish, args=(listener, inside), daemon=True).start()
            yield process
            listener.shutdown(socket.SHUT_RDWR)
        finally:
            process.kill()


def _listens(namespace):
    with namespace.socket() as probe:
        return probe.connect_ex(("127.0.0.1", 8080)) == 0


def _publish(listener, namespace):
    def copy(source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    with contextlib.suppress(OSError):
        while True:
            with listener.accept()[0] as outer, namespace.socket() as inner, ThreadPoolExecutor(1) as thread:
                inner.connect(("127.0.0.1", 8080))
                thread.submit(copy, outer, inner)
                copy(inner, outer)
