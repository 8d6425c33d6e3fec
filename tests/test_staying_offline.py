import socket
import subprocess
import sys

import pytest

# Not a name that a resolver could answer, should the guard ever fail.
NAME = "no such host"


def test_a_look_up_is_noticed_in_this_process_and_in_those_that_it_starts(real_hosts):
    with pytest.raises(socket.gaierror):
        socket.getaddrinfo(NAME, 80)
    subprocess.run([sys.executable, "-c", f"import socket; socket.gethostbyname({NAME!r})"], capture_output=True)
    assert real_hosts() == NAME.split() * 2
