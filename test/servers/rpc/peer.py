"""peer.py ROLE PORT [ARGUMENT]: plays one peer of an agent, and prints what it hears."""
import json
import socket
import struct
import sys

import avro.errors
import avro.ipc
import avro.protocol
from flume import Scribe, Source, ttypes
from legacy import Source as LegacySource, ttypes as legacy_types
from thrift.protocol.TBinaryProtocol import TBinaryProtocol, TBinaryProtocolFactory
from thrift.protocol.TCompactProtocol import TCompactProtocol, TCompactProtocolFactory
from thrift.server.TServer import TSimpleServer
from thrift.transport import TSocket, TTransport

HOST = "127.0.0.1"
HEADERS = {"schlüssel": "wört"}
BODY = "zwölf ☃".encode()
NANOS = 2**63 - 1


class NettyTransceiver:
    """The library has only the HTTP transport. It greets with every call, so each gets a connection of its own."""

    remote_name = HOST

    def __init__(self, port):
        self.port = port

    def transceive(self, request):
        with socket.create_connection((HOST, self.port)) as connection, connection.makefile("rb") as replies:
            connection.sendall(struct.pack(">iii", 1, 1, len(request)) + request)
            _, parts = struct.unpack(">ii", replies.read(8))
            return b"".join(replies.read(*struct.unpack(">i", replies.read(4))) for _ in range(parts))


def thrift_client(service, port, protocol, transport=TTransport.TFramedTransport):
    connection = transport(TSocket.TSocket(HOST, port))
    connection.open()
    return service.Client(protocol(connection))


def avro_client(port, protocol):
    requestor = avro.ipc.Requestor(avro.protocol.parse(protocol), NettyTransceiver(port))
    print(requestor.request("append", {"event": {"headers": HEADERS, "body": BODY}}))
    print(requestor.request("appendBatch", {"events": [{"headers": {}, "body": b"%d" % n} for n in range(20)]}))


def avro_legacy_client(port, protocol):
    requestor = avro.ipc.Requestor(avro.protocol.parse(protocol), avro.ipc.HTTPTransceiver(HOST, port))
    event = dict(timestamp=1600000000000, priority="WARN", body=BODY, nanos=NANOS, host="old", fields={"tag": b"x"})
    for _ in range(2):
        try:
            print(requestor.request("append", {"evt": event}))
        except avro.errors.AvroRemoteException as error:
            print(error)


def flume_client(port, protocol):
    client = thrift_client(Source, port, {"compact": TCompactProtocol, "binary": TBinaryProtocol}[protocol])
    print(client.append(ttypes.Event(HEADERS, BODY)))
    print(client.appendBatch([ttypes.Event({}, b"%d" % n) for n in range(20)]))


def scribe_client(port):
    client = thrift_client(Scribe, port, lambda transport: TBinaryProtocol(transport, False, False))
    print(client.Log([ttypes.LogEntry("web", BODY.decode()), ttypes.LogEntry(None, "plain")]))


def thrift_legacy_client(port):
    client = thrift_client(LegacySource, port, TBinaryProtocol, TTransport.TBufferedTransport)
    for _ in range(2):
        client.append(legacy_types.Event(1600000000000, 2, BODY, NANOS, "old", {"tag": b"x"}))
    client.close()


def flume_server(port, protocol):
    class Handler:
        def appendBatch(self, events):
            for event in events:
                print(json.dumps([event.headers, event.body.decode()]), flush=True)
            return 0

    factory = {"compact": TCompactProtocolFactory, "binary": TBinaryProtocolFactory}[protocol]()
    listener = TSocket.TServerSocket(HOST, port)
    TSimpleServer(Source.Processor(Handler()), listener, TTransport.TFramedTransportFactory(), factory).serve()


globals()[sys.argv[1]](int(sys.argv[2]), *sys.argv[3:])
