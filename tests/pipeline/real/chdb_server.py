"""chdb_server.py PORT FOLDER: the part of ClickHouse's HTTP interface that the tests use, in front of its own engine.

A POST's statement is its `query` parameter followed by its body, and its other parameters are settings for that
statement alone. There are no users. All requests share one session, so a SET stands in for a server's profile.
"""

import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock
from urllib.parse import parse_qsl, urlsplit

from chdb.session import Session

session = Session(sys.argv[2])
one_at_a_time = Lock()


def run(statement):
    return session.query(statement, "TabSeparated").bytes()


def run_with(settings, statement):
    before = {name: run(f"SELECT getSetting('{name}')").decode().strip() for name in settings}
    try:
        for name, value in settings.items():
            run(f"SET {name} = {value}")
        return run(statement)
    finally:
        for name, value in before.items():
            run(f"SET {name} = {value}")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        settings = dict(parse_qsl(urlsplit(self.path).query))
        statement = settings.pop("query", "") + "\n" + self.rfile.read(int(self.headers["Content-Length"])).decode()
        try:
            with one_at_a_time:
                status, answer = 200, run_with(settings, statement)
        except Exception as error:  # chdb's errors have no common base but this
            status, answer = 404 if "UNKNOWN_TABLE" in str(error) else 500, str(error).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass


run("SET max_threads = 1, output_format_json_quote_64bit_integers = 0, output_format_json_escape_forward_slashes = 0")
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
