"""free_ports.py COUNT: prints the first of COUNT consecutive ports of loopback that are free.

They lie below those that the system hands out, so nothing takes one while its broker is away.
"""

import random
import socket
import sys


def is_free(port):
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True


count = int(sys.argv[1])
starts = random.sample(range(20000, 30000, count), 100)
print(next(start for start in starts if all(map(is_free, range(start, start + count)))))
