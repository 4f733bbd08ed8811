"""The demo's service. It asks its database for a price again and again, and logs how that went.

It reads shop.conf when it starts and at SIGHUP, and ends when its standard input does.
"""

import configparser
import os
import select
import signal
import socket
import sys
import time
from pathlib import Path

SOCKETS = Path(sys.argv[2])


def log(message: str) -> None:
    with open("shop.log", "a") as file:
        print(time.strftime("%H:%M:%S"), message, file=file)


def load(*_: object) -> None:
    global database
    settings = configparser.ConfigParser()
    try:
        settings.read("shop.conf")
        database = settings["shop"]["database"]
        log("loaded shop.conf")
    except (configparser.Error, KeyError) as error:
        log(f"kept the old settings, since shop.conf is wrong: {error!r}")


def ask_database() -> None:
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(SOCKETS / database))
            connection.recv(100)
        log("200 GET /cart")
    except OSError:
        log("503 GET /cart: the database can't be reached")


def serve_shop() -> None:
    signal.signal(signal.SIGHUP, load)
    load()
    Path("shop.pid").write_text(f"{os.getpid()}\n")
    ask_database()
    while not select.select([sys.stdin], [], [], 1.5)[0]:
        ask_database()


def serve_database() -> None:
    with socket.create_server(str(SOCKETS / "db1"), family=socket.AF_UNIX) as listener:
        (SOCKETS / "db1").chmod(0o666)
        while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
            with listener.accept()[0] as connection:
                connection.send(b"9.90")


if __name__ == "__main__":
    {"shop": serve_shop, "database": serve_database}[sys.argv[1]]()
