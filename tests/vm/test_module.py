# SPDX-License-Identifier: MIT
"""The kernel module in one real VM, against a mock host. Each test leaves the guest as it was."""

import mock_host
import pytest
from guest import Guest
from mock_host import MockDaemon
from support import MIB, PAGE, eventually

WINDOW_SIZE = 32 * MIB
MAX_CONNECTIONS = 256


@pytest.fixture(scope="module")
def host(sockets):
    daemon = MockDaemon(sockets / "mock,1.sock")
    yield daemon
    daemon.stop()


@pytest.fixture(scope="module")
def booted(host):
    qemu = ["-action", "reboot=reset", "-device", "pcie-root-port,id=spare,pref64-reserve=4G"]
    with Guest(host.path, "--window=32 MiB", "--memory=512m", qemu=qemu) as guest:
        assert guest.result() == "up"
        yield guest


@pytest.fixture
def guest(booted):
    yield booted
    assert booted("kernel_complaints()") == []
    assert booted("counter('connections'), counter('window_used')") == (0, 0)


def connect(guest, host, name="c", node="/dev/vgpu0"):
    guest.start(f"{name} = Connection({node!r}).connect()")
    worker = host.serve()
    guest.result()
    return worker


def create(guest, worker, size, name="blob"):
    guest.start(f"{name} = c.create({size}); {name}")
    address, memory = worker.create_blob()
    assert guest.result() == address
    return memory


def close(guest, worker):
    """Mappings hold the connection too."""
    guest(
        "for line in open('/proc/self/maps').readlines():\n"
        "    if '/dev/vgpu' in line:\n"
        "        start, end = (int(word, 16) for word in line.split()[0].split('-'))\n"
        "        libc.munmap(start, end - start)\n"
        "c.close()"
    )
    worker.await_hangup()


def start_waiter(guest, name="waiter"):
    guest(f"{name} = fork(c.wait, word, 0); eventually(lambda: is_waiting({name}))")


def test_window_is_write_back_above_4_gib(guest):
    assert guest("counter('window_size')") == WINDOW_SIZE
    assert guest("os.stat('/dev/vgpu0').st_mode & 0o777") == 0o666
    line = guest("next(line for line in open('/proc/iomem') if 'virtio_vgpu' in line)")
    start = int(line.split("-")[0], 16)
    assert start >= 4 << 30
    guest("run('mount', '-t', 'debugfs', 'debugfs', '/sys/kernel/debug')")
    types = guest("open('/sys/kernel/debug/x86/pat_memtype_list').read()")
    assert f"[mem {start:#018x}-{start + WINDOW_SIZE:#018x}] write-back" in types
    interrupts = guest("[line for line in open('/proc/interrupts') if '-event' in line]")
    assert ["MSI" in line for line in interrupts] == [True]


def test_mappings(guest, host):
    worker = connect(guest, host)
    size = 4 * MIB + PAGE
    memory = create(guest, worker, size)
    memory[:] = b"".join(index.to_bytes(4, "little") * (PAGE // 4) for index in range(size // PAGE))
    assert guest("counter('window_used')") == size

    guest(f"first = c.map(blob, {size}, at=blob); second = c.map(blob + 3 * PAGE, 2 * MIB)")
    assert guest("first == blob")
    guest("libc.munmap(first + PAGE, 4 * PAGE)")
    pages = [0, *range(5, size // PAGE)]
    assert guest(f"[int.from_bytes(peek(first + i * PAGE, 4), 'little') for i in {pages}]") == pages
    guest("poke(second + 2 * PAGE, b'both')")
    assert guest("peek(first + 5 * PAGE, 4)") == memory[5 * PAGE :][:4] == b"both"
    assert guest("join(fork(poke, first, b'fork'))") is None
    assert memory[:4] == b"fork"

    for arguments in [
        f"blob, {size + PAGE}",
        f"blob + {size}, PAGE",
        "blob - PAGE, 2 * PAGE",
        "0, PAGE",
        "blob, PAGE, flags=mmap.MAP_PRIVATE",
    ]:
        assert guest(f"error_of(c.map, {arguments})") == "EINVAL", arguments
    close(guest, worker)


def test_blob_is_its_owners_and_dies_with_its_space(guest, host):
    other = connect(guest, host, "other")
    worker = connect(guest, host)
    create(guest, worker, WINDOW_SIZE)[:3] = b"old"
    assert guest("error_of(other.map, blob, PAGE), error_of(other.destroy, blob)") == (
        "EINVAL",
        "ENOENT",
    )
    assert guest("error_of(other.create, PAGE)") == "ENOSPC"
    address = guest("stale = c.map(blob, PAGE); blob")
    assert guest("peek(stale, 3)") == b"old"
    guest("c.destroy(blob)")
    assert worker.destroyed() == address

    # The same space at the same address, first for another connection and then for this one.
    for name, server in ("other", other), ("c", worker):
        guest.start(f"{name}.create({WINDOW_SIZE})")
        server.create_blob(address)[1][:3] = b"new"
        guest.result()
        assert guest(f"at = {name}.map(blob, PAGE); peek(at, 3)") == b"new"
        assert guest("join(fork(peek, stale, 3))") == "SIGBUS"
        guest(f"{name}.destroy(blob)")
    guest("other.close()")
    close(guest, worker)
    other.await_hangup()


def test_bad_ioctls(guest, host):
    guest("c = Connection()")
    for call in "c.create, PAGE", "c.destroy, 0", "c.kick", "c.wait, 0, 0":
        assert guest(f"error_of({call})") == "ENOTCONN"
    assert guest("error_of(c.connect, 2), c.argument[0]") == ("EPROTONOSUPPORT", 1)
    guest.start("error_of(c.connect), bytes(c.argument[8:]).rstrip(bytes(1))")
    host.refuse(b"over quota")
    assert guest.result() == ("EREMOTEIO", b"over quota")
    assert guest("error_of(c.kick)") == "ENOTCONN"
    guest("c.close()")

    worker = connect(guest, host)
    create(guest, worker, 2 * PAGE)
    for call, error in [
        ("c.connect", "EISCONN"),
        ("c.create, 0", "EINVAL"),
        ("c.create, PAGE + 1", "EINVAL"),
        ("c.create, PAGE, flags=1", "EINVAL"),
        ("c.create, 2**64 - PAGE", "ENOSPC"),
        ("c.destroy, blob + PAGE", "ENOENT"),
        ("c.destroy, blob + 1", "ENOENT"),
        ("c.wait, 0, 0", "EFAULT"),
        ("c.wait, 2, 0", "EINVAL"),
        ("c.wait, 0, 0, flags=1", "EINVAL"),
        ("fcntl.ioctl, c.fd, 0xC0F0E601, 8", "EFAULT"),
        ("fcntl.ioctl, c.fd, 0xE6FF", "ENOTTY"),
    ]:
        assert guest(f"error_of({call})") == error, call

    for address, error in (guest("blob") + PAGE, "EEXIST"), (1, "EIO"), (2**64 - PAGE, "EIO"):
        guest.start("error_of(c.create, PAGE)")
        worker.create_blob(address)
        assert (guest.result(), worker.destroyed()) == (error, address)
    close(guest, worker)


def test_doorbell_and_wait(guest, host):
    worker = connect(guest, host)
    memory = create(guest, worker, PAGE)
    doorbells, interrupts = guest("counter('doorbells'), counter('interrupts')")
    guest("word = c.map(blob, PAGE); c.kick(); c.kick(); c.wait(word, 1)")
    assert worker.kicks() == guest("counter('doorbells')") - doorbells == 2

    start_waiter(guest, "first")
    start_waiter(guest, "second")
    worker.wake()
    assert guest("join(first), join(second)") == (None, None)
    assert guest("counter('interrupts')") == interrupts + 1

    guest("previous = signal.signal(signal.SIGUSR1, lambda *_: None)")
    for name, outcome in ("SIGUSR1", "EINTR"), ("SIGKILL", "SIGKILL"):
        start_waiter(guest)
        assert guest(f"os.kill(waiter, signal.{name}); join(waiter)") == outcome

    # Each side answers the other at once, so a lost wake-up stops both.
    rounds = 500
    guest.start(
        f"for turn in range({rounds}):\n"
        "    c.kick()\n"
        "    while peek(word, 4) == turn.to_bytes(4, 'little'):\n"
        "        c.wait(word, turn)"
    )
    for turn in range(rounds):
        worker.await_kick()
        memoryview(memory).cast("I")[0] = turn + 1
        worker.wake()
    guest.result()
    close(guest, worker)


def test_dead_worker(guest, host):
    worker = connect(guest, host)
    create(guest, worker, PAGE)[4:8] = b"kept"
    guest("word = c.map(blob, PAGE)")
    start_waiter(guest)
    worker.die()
    assert guest("join(waiter), error_of(c.kick), error_of(c.create, PAGE)") == ("EPIPE",) * 3
    assert guest("peek(word + 4, 4)") == b"kept"
    assert guest("c.destroy(blob); counter('window_used')") == 0
    guest("libc.munmap(word, PAGE); c.close()")


def test_sigkill_while_the_host_is_silent(guest, host):
    guest("pid = fork(lambda: Connection().connect())")
    request = host.next_open()
    assert guest("os.kill(pid, signal.SIGKILL); join(pid)") == "SIGKILL"
    host.grant(request).await_hangup()

    guest("pid = fork(lambda: [c := Connection().connect(), c.create(MIB), c.create(MIB)])")
    worker = host.serve()
    worker.create_blob()
    mock_host.receive(worker.socket, mock_host.CREATE_BLOB)
    assert guest("counter('window_used')") == 2 * MIB
    assert guest("os.kill(pid, signal.SIGKILL); join(pid)") == "SIGKILL"
    worker.await_hangup()


def test_many_processes_of_an_ordinary_user(guest, host):
    count = 32
    guest(
        "def client(number):\n"
        "    c = Connection().connect()\n"
        "    word = c.map(c.create(PAGE), PAGE)\n"
        "    poke(word + 4, bytes([number]))\n"
        "    c.kick()\n"
        "    while peek(word, 1) != bytes([number]):\n"
        "        c.wait(word, 0)\n"
        f"pids = [fork(client, number) for number in range(1, {count} + 1)]"
    )
    workers = [host.serve() for _ in range(count)]
    memories = [worker.create_blob()[1] for worker in workers]
    for worker in workers:
        worker.await_kick()
    assert sorted(memory[4] for memory in memories) == list(range(1, count + 1))
    for worker, memory in zip(workers, memories, strict=True):
        memory[0] = memory[4]
        worker.wake()
    assert guest("[join(pid) for pid in pids]") == [None] * count
    for worker in workers:
        worker.await_hangup()


def test_connection_limit(guest, host):
    guest.start(
        f"many = [Connection() for _ in range({MAX_CONNECTIONS + 1})]\n"
        "[error_of(c.connect) for c in many][-2:]"
    )
    for _ in range(MAX_CONNECTIONS):
        host.serve().die()
    assert guest.result() == [None, "EUSERS"]
    guest("for c in many: c.close()")


def test_rmmod_and_reload(guest, host):
    worker = connect(guest, host)
    assert "in use" in guest("run('rmmod', 'virtio_vgpu')")[2]
    close(guest, worker)
    assert guest("run('rmmod', 'virtio_vgpu')") == (0, "", "")
    assert not guest("os.path.exists('/dev/vgpu0')")
    assert guest("run('insmod', IMAGES / 'virtio_vgpu.ko')") == (0, "", "")
    worker = connect(guest, host)
    create(guest, worker, PAGE)
    close(guest, worker)


def plug(guest, path, **properties):
    address = {"type": "unix", "data": {"path": str(path)}}
    backend = {"type": "socket", "data": {"addr": address, "server": False}}
    assert "return" in guest.monitor("chardev-add", id="second", backend=backend)
    device = {"driver": "virtio-vgpu-pci", "id": "second", "chardev": "second", "bus": "spare"}
    assert "return" in guest.monitor("device_add", window=8 * MIB, **device, **properties)


def unplug(guest):
    assert "return" in guest.monitor("device_del", id="second")
    eventually(lambda: "return" in guest.monitor("chardev-remove", id="second"))


@pytest.fixture
def second_host(sockets):
    daemon = MockDaemon(sockets / "second.sock")
    yield daemon
    daemon.stop()


def test_hot_unplug_while_in_use(guest, second_host):
    plug(guest, second_host.path)
    guest("eventually(lambda: os.path.exists('/dev/vgpu1'))")
    worker = connect(guest, second_host, node="/dev/vgpu1")
    create(guest, worker, 4 * MIB)[-4:] = b"kept"
    guest("word = c.map(blob, 4 * MIB); peek(word, 4)")
    start_waiter(guest)
    guest("asker = fork(c.create, PAGE)")
    mock_host.receive(worker.socket, mock_host.CREATE_BLOB)

    unplug(guest)
    assert guest("join(waiter), join(asker), error_of(c.kick)") == ("EPIPE",) * 3
    assert guest("poke(word, b'safe'); peek(word, 4), peek(word + 4 * MIB - 4, 4)") == (
        b"safe",
        b"kept",
    )
    assert not guest("os.path.exists('/dev/vgpu1')")
    close(guest, worker)


def test_device_of_another_version_is_refused(guest, second_host):
    plug(guest, second_host.path, **{"x-version": 2})
    words = "the device speaks version 2 and this module version 1"
    guest(f"eventually(lambda: {words!r} in run('dmesg')[1])")
    assert not guest("os.path.exists('/dev/vgpu1')")
    unplug(guest)


def test_reboot(guest, host):
    worker = connect(guest, host)
    create(guest, worker, WINDOW_SIZE)
    assert guest("Path('/proc/sysrq-trigger').write_text('b')") == "up"
    worker.await_hangup()
    worker = connect(guest, host)
    create(guest, worker, WINDOW_SIZE)
    close(guest, worker)
