"""Writes captures that owe nothing to Fabscope's model or codec: scapy lays out each header and
computes each RoCEv2 ICRC over IPv4. The names of the files are those of the cases in
scapy_test.cpp."""

import struct
import sys
import zlib

from scapy.contrib.erspan import ERSPAN_II, ERSPAN_III
from scapy.contrib.gtp import GTP_U_Header, GTPPDUSessionContainer
from scapy.contrib.mpls import MPLS
from scapy.contrib.roce import AETH, BTH, CNPPadding
from scapy.layers.inet import ICMP, IP, TCP, UDP
from scapy.layers.inet6 import IPv6, IPv6ExtHdrSegmentRouting
from scapy.layers.l2 import GRE, CookedLinux, CookedLinuxV2, Dot1AD, Dot1Q, Ether, Loopback
from scapy.layers.vxlan import VXLAN

A, B = "10.0.0.1", "10.0.0.2"
START = 1_715_938_200  # 2024-05-17 09:30:00 UTC
TIMEOUT = 67_109  # Code 14, in microseconds.
SEND, WRITE, READ, FETCH_ADD = 0x04, 0x0A, 0x0C, 0x14
RNR, NAK = 0x32, 0x60
ETHER = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")


def reth(address, length):
    return struct.pack(">QII", address, 0x1234, length)


class Wire:
    """IP packets between A, QP 0x11, and B, QP 0x12, 5 us apart."""

    def __init__(self, fresh_ids=True):
        self.now, self.packets, self.fresh_ids, self.port = 0, [], fresh_ids, 49152

    def put(self, packet):
        self.now += 5
        self.packets.append((self.now, bytes(packet)))
        return self

    def roce(self, source, target, rest, tos=2, **bth):
        ip = IP(src=source, dst=target, tos=tos, id=len(self.packets) * self.fresh_ids + 1)
        return self.put(ip / UDP(sport=self.port, dport=4791, chksum=0) / BTH(**bth) / rest)

    def request(self, psn, opcode=SEND, header=b"", size=8, qp=0x12, hosts=(A, B), tos=2):
        rest = header + bytes([psn % 251]) * size + bytes(-size % 4)
        return self.roce(*hosts, rest, tos, opcode=opcode, dqpn=qp, psn=psn, padcount=-size % 4)

    def sends(self, *psns, **options):
        for psn in psns:
            self.request(psn, **options)
        return self

    def ack(self, psn, syndrome=0x1F, msn=None, opcode=0x11, data=b"", qp=0x11, hosts=(B, A)):
        aeth = b"" if opcode == 0x0E else bytes(AETH(syndrome=syndrome, msn=psn if msn is None else msn))
        return self.roce(*hosts, aeth + data, opcode=opcode, dqpn=qp, psn=psn)

    def cm(self, attribute, fields, hosts=(A, B)):
        message = bytearray(232)
        for offset, (size, value) in fields.items():
            message[offset : offset + size] = value.to_bytes(size, "big")
        mad = struct.pack(">4B4xQH6x", 1, 7, 2, 3, 99, attribute) + message
        return self.roce(*hosts, struct.pack(">II", 0x80010000, 1) + mad, opcode=0x64, dqpn=1)

    def req(self, retry=7, rnr_retry=7):
        service = (0x0106 << 16) + 18515
        return self.cm(0x10, {0: (4, 7), 8: (8, service), 32: (3, 0x11), 44: (3, 900),
                              47: (1, retry), 50: (1, 0x30 | rnr_retry), 95: (1, 14 << 3)})

    def rep(self, rnr_retry=7):
        return self.cm(0x13, {0: (4, 8), 4: (4, 7), 12: (3, 0x12), 20: (3, 1), 27: (1, rnr_retry << 5)}, (B, A))

    def wait(self, microseconds):
        self.now += microseconds - 5
        return self

    def from_port(self, port):
        self.port = port
        return self

    def other(self):
        return self.put(IP(src=A, dst=B) / TCP())

    def damage(self, offset=-5):
        time, packet = self.packets.pop()
        changed = bytearray(packet)
        changed[offset] ^= 0x40
        self.packets.append((time, bytes(changed)))
        return self

    def mirrored(self, delay=2):
        self.packets = sorted((time + lag, packet) for time, packet in self.packets for lag in (0, delay))
        return self

    def save(self, name, wrap=lambda ip: bytes(ETHER)[:12] + b"\x08\x00" + ip, link_type=1, order="<"):
        with open(name, "wb") as file:
            file.write(struct.pack(order + "IHH8xII", 0xA1B2C3D4, 2, 4, 65535, link_type))
            for time, packet in self.packets:
                frame = wrap(packet)
                seconds, rest = divmod(time, 1_000_000)
                file.write(struct.pack(order + "4I", START + seconds, rest, len(frame), len(frame)) + frame)


def repeated(wire, count, step):
    for _ in range(count):
        step(wire)
    return wire


def read_with_gap(wire):
    wire.request(100, READ, reth(0x1000, 3000), 0)
    return wire.ack(100, opcode=0x0D, data=bytes(1024)).ack(102, opcode=0x0F, data=bytes(952))


def whole_read(wire, psn, msn, left_out=None):
    """A READ of three packets, without its request (0) or one of its responses."""
    wire.request(psn, READ, reth(0x1000, 3000), 0)
    for index, (opcode, size) in enumerate([(0x0D, 1024), (0x0E, 1024), (0x0F, 952)]):
        wire.ack(psn + index, msn=msn, opcode=opcode, data=bytes(size))
    if left_out is not None:
        del wire.packets[left_out - 4]
    return wire


def three_reads(wire, left_out=None):
    return whole_read(whole_read(whole_read(wire, 0, 1), 3, 2, left_out), 6, 3)


def diagnoses(wire):
    """Each is written twice: with IP ids that count up, and with one id for all."""
    def timed_out(w):
        w.sends(2).wait(TIMEOUT)

    def refused(w):
        w.sends(1, 2).ack(1, RNR, 0).ack(1, NAK, 0).wait(5200)

    def two_in_step():
        return wire().sends(1).sends(1, qp=0x22)

    def misleading_start():
        """The first ACK answers a request to QP 0x22 from before the capture."""
        return wire().sends(5).ack(5, qp=0x21).ack(5)

    def short_test(w):
        w.sends(0).ack(0, msn=1).sends(1).ack(1, msn=2).sends(2).ack(2, msn=3).wait(10_000_000)

    return {
        "mispaired": misleading_start().sends(6, qp=0x22).ack(6, qp=0x21)
        .request(7, WRITE, reth(0xBAD000, 8), qp=0x22).ack(7, 0x62, qp=0x21),
        "mispaired-in-step": misleading_start().sends(6).ack(6).sends(6, qp=0x22).ack(6, qp=0x21)
        .request(7, WRITE, reth(0xBAD000, 8), qp=0x22).request(7, WRITE, reth(0x600D000, 8)).ack(7, 0x62, qp=0x21).ack(7),
        "paired-by-port": wire().request(1, WRITE, reth(0x600D000, 8)).from_port(50000)
        .request(1, WRITE, reth(0xBAD000, 8), qp=0x22).ack(1, 0x62, qp=0x21),
        "timeout-in-step": two_in_step().ack(1, qp=0x21).wait(TIMEOUT).sends(1),
        "quick-retries": repeated(wire().sends(1).ack(1), 8, lambda w: w.sends(2).wait(270)).wait(9000).other(),
        "missed-read": three_reads(wire(), 0),
        "missed-response": three_reads(wire(), 2),
        "all-acks-lost": repeated(wire(), 1, short_test).sends(0, 1, 2).ack(2, msn=3),
        "run-twice": repeated(wire(), 2, short_test),
        "loss-before": wire().sends(1, 3, 4).ack(2, NAK, 1).sends(2, 3, 4).ack(4),
        "loss-after": wire().sends(1, 2, 3, tos=0).ack(2, NAK, 1).sends(2, 3, tos=0).ack(3),
        "loss-one-way": wire().sends(1, 3, 4, 2, 3, 4, 5),
        "loss-mirrored": wire().sends(1, 3, 4).ack(2, NAK, 1).sends(2, 3, 4).ack(4).mirrored(),
        "loss-unpaired": two_in_step().sends(3).sends(2, 3, qp=0x22).ack(2, NAK, 1).sends(2, 3),
        "capture-drop": wire().sends(1, 3).ack(3),
        "reorder": wire().sends(1, 3, 2, 4).ack(4),
        "timeout": wire().sends(1).ack(1).sends(2).wait(TIMEOUT).sends(2).ack(2),
        "lost-ack": wire().sends(1).ack(1).wait(TIMEOUT).sends(1).ack(1).sends(2).ack(2),
        "exhausted": repeated(wire().sends(1).ack(1), 8, timed_out).wait(10).other(),
        "exhausted-by-cm": repeated(wire().req(retry=2).rep().sends(1).ack(1), 3, timed_out).other(),
        "capture-ends": repeated(wire().sends(1).ack(1), 8, timed_out),
        "read-loss": read_with_gap(wire()).request(101, READ, reth(0x1400, 1976), 0)
        .ack(101, opcode=0x0D, data=bytes(1024)).ack(102, opcode=0x0F, data=bytes(952)).sends(103).ack(103),
        "rnr-storm": repeated(wire(), 3, refused).sends(1, 2).ack(2),
        "rnr-unpaired": two_in_step().ack(1, RNR, 0).wait(5200).sends(1).ack(1),
        "rnr-exhausted": repeated(wire().req().rep(rnr_retry=2), 3, refused),
        "access-error": wire().request(5, 0x06, reth(0xABC000, 1032), 1024).request(6, 0x08).ack(6, 0x62),
        "remote-error": wire().sends(1).ack(1, 0x63),
        "congestion": wire().sends(1, 2, tos=3).ack(2)
        .roce(B, A, CNPPadding(), opcode=0x81, becn=1, dqpn=0x11),
        "unnotified": wire().sends(1, 2, 3, tos=3).ack(3),
        "bad-icrc": wire().sends(1, 2).damage().sends(3).ack(2, NAK, 1).sends(2, 3).ack(3),
        "bad-psn": wire().sends(1, 2).damage(37).sends(3).ack(2, NAK, 1).sends(2, 3).ack(3),
        "bad-length": wire().sends(1, 2).damage(25).sends(3).ack(2, NAK, 1).sends(2, 3).ack(3),
        "unanswered": wire().req().wait(4_000_000).req().wait(4_000_000).req(),
        "rejected": wire().req().cm(0x12, {4: (4, 7), 10: (2, 8)}, (B, A)),
        # What no correct core does.
        "skipped": wire().sends(1, 3).ack(3),
        "ack-unsent": wire().sends(1, 2).ack(9),
        "msn-back": wire().sends(1).ack(1, msn=5).sends(2).ack(2, msn=4),
        "psn-back": wire().sends(1, 2, 3).ack(3).ack(2),
        "nak-repeated": wire().sends(1, 3).ack(2, NAK, 1).sends(4).ack(2, NAK, 1).sends(2, 3, 4).ack(4),
        "rnr-too-soon": wire().sends(1).ack(1, RNR, 0).wait(1000).sends(1).ack(1),
        "retry-limit": repeated(wire().req(retry=1).rep().sends(1).ack(1), 3, timed_out).sends(2).ack(2),
        "after-fatal": wire().sends(1, 2).ack(1, 0x61).ack(2),
        "atomic-differs": wire().request(1, FETCH_ADD, bytes(28), 0).ack(1, opcode=0x12, data=bytes(8))
        .wait(TIMEOUT).request(1, FETCH_ADD, bytes(28), 0).ack(1, opcode=0x12, data=b"1" * 8),
        "short-read": wire().request(1, READ, reth(0, 64), 0).ack(1, opcode=0x10, data=bytes(60)),
        # Normal.
        "wrap": wire().sends(0xFFFFFE, 0xFFFFFF, 0, 1).ack(1, msn=4),
        "mid-message": wire().ack(7).request(9, 0x01, size=1024).request(10, 0x02, size=3).ack(10),
        "mirror": wire().req().rep().sends(1, 2).ack(1).ack(2).sends(3).ack(3).mirrored(),
        "same-qp": wire().sends(1).sends(70, hosts=(A, "10.0.0.3")).ack(1).ack(70, hosts=("10.0.0.3", A)),
        "in-step": two_in_step().ack(1).ack(1, qp=0x21).sends(2, qp=0x22).sends(2).ack(2).ack(2, qp=0x21),
        "ack-first": wire().sends(1).ack(1).ack(2).sends(2).sends(3).ack(3),
        "slow-reply": wire().req().cm(0x11, {4: (4, 7)}, (B, A)).wait(900_000).req().rep(),
        "reused": wire().sends(0, 1).ack(1).wait(3_000_000).sends(0, 1, size=12).ack(0).ack(1),
        "same-port": wire().sends(1).put(IP(src="10.0.0.53", dst=A) / UDP(dport=4791) / (b"\x04answer" * 9)),
    }


def over_ipv6(packet, next_header=17):
    """Scapy has no ICRC for IPv6 or for a GRH, so this one is zlib's."""
    last = packet[15], packet[19]
    body = bytearray(packet[20:-4] if next_header == 17 else packet[28:-4])
    header = bytes(IPv6(src="fd00::%d" % last[0], dst="fd00::%d" % last[1], nh=next_header, plen=len(body) + 4))
    masked = bytearray(b"\xff" * 8 + b"\x6f\xff\xff\xff" + header[4:7] + b"\xff" + header[8:] + body)
    if next_header == 17:
        masked[54:56] = b"\xff\xff"
    masked[60 if next_header == 17 else 52] = 0xFF
    return header + body + struct.pack("<I", zlib.crc32(masked))


def over_infiniband(ip, routed=False):
    """From the LRH to the VCRC. The LIDs are the last bytes of the IP addresses."""
    body = over_ipv6(ip, 0x1B) if routed else ip[28:]
    packet = struct.pack(">BBHHH", 0, 3 if routed else 2, ip[19], (8 + len(body)) // 4, ip[15]) + body
    if not routed:
        masked = b"\xf0" + packet[1:12] + b"\xff" + packet[13:-4]
        packet = packet[:-4] + struct.pack("<I", zlib.crc32(masked))
    crc = 0xFFFF
    for byte in packet:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0xD008 * (crc & 1)
    return packet + struct.pack("<H", crc ^ 0xFFFF)


def erf_record(kind, body, padding=0):
    return struct.pack(">QBBHHH", 0, kind, 4, 16 + len(body), 0, len(body) - padding) + body


def save_as_erf(wire, name):
    wire.save(name + "-erf", lambda ip: erf_record(21, over_infiniband(ip)), 197)
    wire.save(name + "-erf-grh", lambda ip: erf_record(21, over_infiniband(ip, routed=True)), 197)


def services():
    """A healthy connection from its request to its end, with UC and UD beside it."""
    wire = Wire().req().rep().cm(0x14, {0: (4, 7), 4: (4, 8)})
    wire.sends(1).ack(1).request(2, WRITE, reth(0x2000, 8)).ack(2)
    wire.request(3, FETCH_ADD, struct.pack(">QIQQ", 0x3000, 0x1234, 5, 0), 0)
    wire.ack(3, opcode=0x12, data=struct.pack(">Q", 77))
    whole_read(wire, 4, 4)
    for psn, opcode, size in [(50, 0x20, 1024), (51, 0x22, 8), (52, 0x24, 8)]:
        wire.request(psn, opcode, size=size, qp=0x22)
    wire.request(9, 0x64, struct.pack(">II", 0x11111111, 0x31), qp=0x32)
    wire.cm(0x15, {0: (4, 7), 4: (4, 8), 8: (3, 0x12)}).cm(0x16, {0: (4, 8), 4: (4, 7)}, (B, A))
    save_as_erf(wire, "services")
    wire.other().save("services")


def framings(wire):
    def behind(*layers):
        def wrap(ip):
            packet = layers[0].copy()
            for layer in layers[1:]:
                packet /= layer
            return bytes(packet / ip)
        return wrap

    inner, outer = Ether(bytes(ETHER)[:12] + b"\x08\x00"), IP(src="192.0.2.1", dst="192.0.2.2")
    erspan = behind(ETHER, outer, GRE(seqnum_present=1), ERSPAN_II(session_id=5), inner)
    wire.save("big-endian", order=">")
    wire.save("vlan", behind(ETHER, Dot1Q(vlan=5, type=0x800)))
    wire.save("qinq", behind(ETHER, Dot1AD(vlan=4), Dot1Q(vlan=5, type=0x800)))
    wire.save("fcs", lambda ip: bytes(inner) + ip + b"\x11\x22\x33\x44")
    wire.save("raw", bytes, 101)
    wire.save("cooked", behind(CookedLinux(proto=0x800)), 113)
    wire.save("cooked-v2", behind(CookedLinuxV2(proto=0x800)), 276)
    wire.save("erspan-1", behind(ETHER, outer, GRE(proto=0x88BE), inner))
    wire.save("erspan-2", erspan)
    wire.save("erspan-3", behind(ETHER, outer, GRE(seqnum_present=1), ERSPAN_III(), inner))
    wire.save("erspan-cut", lambda ip: erspan(ip[:46]))
    wire.save("mirror-cut", lambda ip: (bytes(inner) + ip)[:64])
    wire.save("vxlan", behind(ETHER, outer, UDP(dport=4789), VXLAN(vni=9), inner))
    wire.save("ipv6", lambda ip: bytes(ETHER)[:12] + b"\x86\xdd" + over_ipv6(ip))
    wire.save("roce-v1", lambda ip: bytes(ETHER)[:12] + b"\x89\x15" + over_ipv6(ip, 0x1B))
    wire.save("infiniband", over_infiniband, 247)
    save_as_erf(wire, "infiniband")

    def after(headers, link=1):
        return (lambda ip: bytes.fromhex(headers) + ip), link

    def tag(headers):
        return after(bytes(ETHER)[:12].hex() + headers)

    def tunnel(*layers):
        return behind(ETHER, outer, *layers), 1

    def udp(port, headers):
        return tunnel(UDP(sport=50000, dport=port), bytes.fromhex(headers))

    def erf(kind, headers):
        return (lambda ip: erf_record(kind, bytes.fromhex(headers) + ip, 2 * bool(headers))), 197

    eth = bytes(inner).hex()
    wrappers = {
        "four-vlans": tag("81000001" * 4 + "0800"),
        "arista-64": tag("d28b 0001 0010 0000000100000002 0800"),
        "arista-48": tag("d28b 0001 0120 000100000002 8100 0005 0800"),
        "vn-tag": tag("8926 00010002 0800"),
        "cisco-metadata": tag("8909 0101 0001 0007 0800"),
        "e-tag": tag("893f 000000010000 0800"),
        "r-tag": tag("f1c1 00000001 0800"),
        "hsr": tag("892f 00400001 0800"),
        "snap": tag("0100 aaaa03000000 0800"),
        "pbb": tag("88e7 00000001" + eth),
        "trill": tag("22f3 003f00010002" + eth),
        "pppoe": tag("8864 1100 0001 0100 0021"),
        "nsh": tag("894f 0fc2 0203 000001ff" + eth),
        "macsec": tag("88e5 2000 00000001 0200000000010001 0800"),
        "mpls": (behind(ETHER, MPLS(s=0), MPLS()), 1),
        "pseudowire": tag("8847 00010140 00000000" + eth),
        "spectrum": tunnel(GRE(proto=0x8949), bytes(22) + bytes(inner)),
        "ip-in-ip": (behind(ETHER, IP(src="192.0.2.1", dst="192.0.2.2", proto=4)), 1),
        "etherip": (behind(ETHER, IP(src="192.0.2.1", dst="192.0.2.2", proto=97), b"\x30\0" + bytes(inner)), 1),
        "srv6": (behind(ETHER, IPv6(src="fd00::1", dst="fd00::2"), IPv6ExtHdrSegmentRouting(nh=4)), 1),
        "geneve": udp(6081, "02006558 00000900 ffff0101 00000000" + eth),
        "vxlan-gpe": udp(4790, "0c000001 00000900"),
        "gre-in-udp": udp(4754, "00000800"),
        "mpls-in-udp": udp(6635, "00010140"),
        "lisp": udp(4341, "0000000000000000"),
        "tzsp": udp(37008, "01000001 00 0a0105 01" + eth),
        "gtp": tunnel(UDP(dport=2152), GTP_U_Header(gtp_type=255, E=1, next_ex=0x85), GTPPDUSessionContainer()),
        "erf-colour": erf(16, "0000" + eth),
        "erf-ip": erf(22, ""),
        "null": (behind(Loopback(type=2)), 0),
        "loop": after("00000002", 108),
        "nflog": (lambda ip: bytes.fromhex("02000000 05000a00 00000000") + struct.pack("<HH", 4 + len(ip), 9) + ip, 239),
    }
    for name, (wrap, link) in wrappers.items():
        wire.save("wrapped-" + name, wrap, link)


def usnic():
    def datagram(hosts=(A, B), ports=(5000, 5001), ip=None, **udp):
        header = IP(src=hosts[0], dst=hosts[1], **{"id": 0, "ttl": 8, "flags": "DF", **(ip or {})})
        return header / UDP(sport=ports[0], dport=ports[1], **udp) / (b"ping" * 9)

    def refusal(source, **icmp):
        return IP(src=source, dst=A) / ICMP(**icmp) / bytes(datagram())[:28]

    # The sum of the pseudo-header, which a capture on a host has in place of the checksum.
    offloaded = 0x0A00 + 1 + 0x0A00 + 2 + 17 + 44
    cases = {
        "sound": [datagram(), datagram(chksum=0), datagram(chksum=offloaded, ip={"chksum": 0})],
        "udp-checksum": [datagram(chksum=1), datagram(), datagram(chksum=2)],
        "ip-checksum": [datagram(ip={"chksum": 1})],
        "lengths": [datagram(len=20)],
        "fragment": [datagram(ip={"flags": "MF"})],
        "no-port": [datagram(), refusal(B, type=3, code=3)],
        "closed": [datagram((B, A), (5001, 5000)), datagram(), refusal(B, type=3, code=3)],
        "mtu": [datagram(), refusal("10.0.0.9", type=3, code=4, nexthopmtu=1500)],
        "ttl": [datagram(), refusal("10.0.0.9", type=11, code=0)],
        "no-route": [datagram(), refusal("10.0.0.9", type=3, code=1)],
    }
    for name, packets in cases.items():
        wire = Wire()
        for packet in packets:
            wire.put(packet)
        wire.save("usnic-" + name)


def pauses():
    def frame(quanta):
        return bytes.fromhex("0180c2000001 020000000009 8808") + struct.pack(">10H", 0x101, 8, 0, 0, 0, quanta, 0, 0, 0, 0)

    Wire().put(frame(1000)).wait(100).put(frame(65535)).wait(100).put(frame(0)).save("pause", bytes)


def many():
    """Thirty connections of ten SENDs of 100 bytes, a second apart; those of odd numbers lose one."""
    wire = Wire()
    for number in range(30):
        own = {"qp": 0x100 + number, "hosts": ("10.0.1.%d" % number, B), "size": 100}
        back = {"qp": 0x200 + number, "hosts": own["hosts"][::-1]}
        wire.now = number * 1_000_000
        for psn in range(10):
            if psn == 5 and number % 2:
                wire.sends(psn, **own).wait(TIMEOUT)
            wire.sends(psn, **own).ack(psn, **back)
    wire.sends(10, **own).ack(10, 0x62, **back).save("many")


services()
if sys.argv[1:] == ["services"]:
    sys.exit()
for fresh_ids in (True, False):
    for name, case in diagnoses(lambda: Wire(fresh_ids)).items():
        case.save(name + ("" if fresh_ids else ".same-id"))
framings(Wire().sends(1, 3, 4, size=40).ack(2, NAK, 1).sends(2, 3, 4, size=40).ack(4))
three_reads(Wire()).mirrored(18).save("late-mirror")
Wire().sends(1).ack(1).wait(50).sends(2, 3, 4).ack(2, NAK, 1).sends(2, 3, 4).ack(4).mirrored(17).save("late-mirror-loss")
pauses()
usnic()
many()
Wire().put(IP(src=A, dst=B) / UDP(sport=5000, dport=5001) / b"hello").other().save(
    "usnic", lambda ip: bytes(ETHER / Dot1Q(type=0x800)) + ip)
