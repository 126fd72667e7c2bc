"""Prints a capture's digest, from its events. It follows docs/captures.md and uses no code of Fabscope's."""

import json
import pathlib
import sqlite3
import struct
import subprocess
import sys

import xxhash

SCHEMA = pathlib.Path(__file__).parents[2] / "replay/store/capture.capnp"


def through(command, data):
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout


def events_of(path):
    includes = through(["pkg-config", "--variable=includedir", "capnp"], b"").decode().strip()
    rows = sqlite3.connect(path).execute(
        "SELECT checksum, payload_packed, events, payload FROM batches ORDER BY first_seq")
    for checksum, is_packed, events, payload in rows:
        assert xxhash.xxh3_64_intdigest(payload, xxhash.xxh3_64_intdigest(events)) == checksum % 2**64
        if is_packed:
            payload = through(["zstd", "-d"], payload)
        batch = json.loads(through(["capnp", "convert", "-I", includes, "binary:json", SCHEMA, "Batch"],
                                   through(["zstd", "-d"], events)))
        objects = [0 for _ in batch["types"]]
        values = [[0 for _ in kind["fields"]] for kind in batch["types"]]
        steps = iter(batch["values"])
        time = 0
        for index, kind in enumerate(batch["type"]):
            time = (time + int(batch["timeStep"][index])) % 2**64
            back = int(batch["causeBack"][index])
            objects[kind] = (objects[kind] + batch["object"][index]) % 2**32
            values[kind] = [(value + int(next(steps))) % 2**64 for value in values[kind]]
            size = batch["byteCount"][index]
            yield dict(batch["types"][kind], time=time, object=objects[kind], values=values[kind],
                       cause=back and int(batch["firstSeq"]) + index - back,
                       thread=batch["thread"][index], actor=batch["actor"][index], bytes=payload[:size])
            payload = payload[size:]


def check_tables(path):
    database = sqlite3.connect(path)
    meta = dict(database.execute("SELECT key, value FROM meta"))
    for table, query in [("meta", "SELECT key, value FROM meta WHERE key NOT LIKE 'checksum.%'"),
                         ("batches", "SELECT first_seq, event_count, start_ns, end_ns, kinds FROM batches"),
                         ("findings", "SELECT * FROM findings")]:
        rows = ("".join(f"{column}\0" for column in row) for row in database.execute(query))
        total = f"{sum(map(xxhash.xxh3_64_intdigest, rows)) % 2**64:016x}"
        assert "checksum.meta" not in meta or meta[f"checksum.{table}"] == total, table


check_tables(sys.argv[1])
digest = xxhash.xxh3_128()
for event in events_of(sys.argv[1]):
    numbers = [event[key] for key in ("time", "cause", "object", "thread", "actor")]
    digest.update(struct.pack("<7Q", *numbers, len(event["values"]), len(event["bytes"])))
    for key in ("action", "transport", "name", "layout"):
        digest.update(event[key].encode() + b"\0")
    for field, value in zip(event["fields"], event["values"]):
        digest.update(field["name"].encode() + b"\0" + struct.pack("<Q", value))
    digest.update(event["bytes"])
print(digest.hexdigest())
