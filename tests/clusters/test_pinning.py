import os
import threading
import time

import pytest

from tests.support.campaigns import events, succeed, write_example
from vizdask.clusters.gpus.egl import EglDevice, list_devices
from vizdask.clusters.gpus.pinning import WorkerName, pin_worker, with_egl
from vizdask.clusters.hardware.gpus import Gpu, grant_is_unknown, granted_gpus, installed_gpus
from vizdask.clusters.worker.locks import context_start, gpu_slot
from vizdask.errors import VizdaskError

INSTALLED = [
    Gpu(str(i), f"GPU-{letter * 8}", "NVIDIA H200", f"00000000:{letter.upper()}1:00.0")
    for i, letter in enumerate("cab")
]
IDENTITIES = {
    "uuid": lambda letter: {"uuid": f"GPU-{letter * 8}"},
    "cuda": lambda letter: {"cuda": {"a": 0, "b": 1}.get(letter)},
    "pci": lambda letter: {"pci": f"0000:{letter}1:00.0"},
}


def granted(visible):
    return granted_gpus({"CUDA_VISIBLE_DEVICES": visible}, INSTALLED)


@pytest.mark.parametrize("visible", ["1,2", "GPU-aaaaaaaa,GPU-bbbb"])
@pytest.mark.parametrize("identity", IDENTITIES)
def test_workers_find_their_gpus_in_egls_order_by_identity(identity, visible):
    devices = [
        EglDevice(i, software=True)
        if c == "-"
        else EglDevice(i, nvidia=True, **IDENTITIES[identity](c))
        for i, c in enumerate("ca-b")
    ]
    pins = [with_egl(pin_worker(index, granted(visible)), devices) for index in range(5)]
    assert [pin.environment()["VTK_EGL_DEVICE_INDEX"] for pin in pins] == list("13131")
    assert [pin.environment()["VIZDASK_GPU"] for pin in pins] == list("01010")
    assert pins[3].environment()["CUDA_VISIBLE_DEVICES"] == visible.split(",")[1]


def test_a_gpu_that_egl_lacks_is_never_swapped_for_anothers():
    devices = [EglDevice(0, nvidia=True, uuid="GPU-cccccccc"), EglDevice(1, software=True)]
    pin = with_egl(pin_worker(0, granted("1")), devices)
    assert pin.egl_index == 1
    assert "VTK_EGL_DEVICE_INDEX" not in pin.environment()
    assert "EGL does not list it" in pin.egl_problem
    assert with_egl(pin, devices[:1]).egl_index is None


@pytest.mark.parametrize(
    ("name", "listed", "is_found"),
    [
        ("NVIDIA RTX PRO 6000", {"uuid": "GPU-2222"}, True),
        ("NVIDIA RTX PRO 6000", {"cuda": 0}, True),
        ("NVIDIA RTX PRO 6000", {"uuid": "GPU-1111", "pci": "0000:a1:00.0"}, False),
        ("NVIDIA H200", {"uuid": "GPU-aaaa", "cuda": 0, "pci": "0000:a1:00.0"}, False),
    ],
)
def test_a_mig_instance_draws_if_egl_lists_it_and_not_its_neighbour_or_card(name, listed, is_found):
    card = Gpu("0", "GPU-aaaa", name, "00000000:A1:00.0", instances=("MIG-1111", "MIG-2222"))
    devices = [EglDevice(0, software=True), EglDevice(1, nvidia=True, **listed)]
    pin = with_egl(
        pin_worker(0, granted_gpus({"CUDA_VISIBLE_DEVICES": "MIG-2222"}, [card])), devices
    )
    assert (pin.egl_index, pin.egl_problem is None) == (int(is_found), is_found)
    pin.check("OpenGL", f"{name} MIG 1g.24gb/PCIe/SSE2")


@pytest.mark.parametrize("visible", ["", "-1", "NoDevFiles"])
def test_a_job_without_gpus_pins_nothing(visible):
    environment = pin_worker(3, granted(visible)).environment()
    assert environment == {"VIZDASK_WORKER_INDEX": "3", "NUM_GPUS": "0", "CUDA_VISIBLE_DEVICES": ""}


def test_the_renderer_must_be_the_pinned_gpu():
    pin = pin_worker(0, granted("1"))
    pin.check("OpenGL", "NVIDIA H200/PCIe/SSE2")
    with pytest.raises(VizdaskError, match=r"GPU-aaaaaaaa, but OpenGL opened NVIDIA T400"):
        pin.check("OpenGL", "NVIDIA T400/PCIe/SSE2")


def test_a_worker_that_is_alone_in_its_job_has_index_0():
    assert WorkerName.parse("gpu-2-base-x3-job17") == WorkerName(
        "gpu-2-base-x3", "gpu-2-base-x3-job17", 0
    )
    assert WorkerName.parse("gpu-2-base-x3-job17-2").index == 2


def test_mesa_is_listed_and_a_broken_egl_is_an_empty_list():
    if not any(device.software for device in list_devices(os.environ)):
        pytest.skip("Mesa's EGL is not installed")
    assert list_devices({**os.environ, "__EGL_VENDOR_LIBRARY_FILENAMES": "/absent.json"}) == []


@pytest.mark.parametrize(("lock", "most"), [(context_start, 1), (lambda pin: gpu_slot(pin, 2), 2)])
def test_locks_bound_the_users_of_each_gpu(lock, most, tmp_path):
    gpus = [Gpu(str(index), f"{tmp_path}{index}") for index in range(2)]
    inside, leave = [], threading.Event()

    def use(index):
        with lock(pin_worker(index, gpus)):
            inside.append(index % 2)
            leave.wait()

    threads = [threading.Thread(target=use, args=[index]) for index in range(8)]
    for thread in threads:
        thread.start()
    while len(inside) < 2 * most:
        time.sleep(0.01)
    time.sleep(0.2)
    held = sorted(inside)
    leave.set()
    for thread in threads:
        thread.join()
    assert (held, len(inside)) == ([0] * most + [1] * most, 8)


@pytest.mark.gpu
def test_iso_surfaces_are_drawn_on_a_real_gpu(tmp_path):
    succeed(
        "run", write_example(tmp_path, views={"cores": {"iso": {"Q": 0.25}, "variables": "Ux"}})
    )
    (renderer,) = {e["renderer"] for e in events(tmp_path, "attempt_ended") if "renderer" in e}
    assert any(gpu.name in renderer for gpu in installed_gpus())
    assert not events(tmp_path, "warning", "task_retried")


def test_unnamed_gpus_are_a_jobs_own_only_if_it_asked_for_as_many():
    count = len(INSTALLED)
    assert grant_is_unknown({}, INSTALLED, count - 1)
    assert not grant_is_unknown({}, INSTALLED, count)
    assert not grant_is_unknown({"CUDA_VISIBLE_DEVICES": "1"}, INSTALLED, 1)
