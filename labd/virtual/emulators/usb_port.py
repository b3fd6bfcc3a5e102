import errno
import time
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, ClassVar, NoReturn, Self

from usb.backend import IBackend
from usb.core import USBError, USBTimeoutError

from labd.virtual.emulators.wire import LossyLine


class _Descriptor(SimpleNamespace):
    def __getattr__(self, name: str) -> int:
        return 0


@dataclass(eq=False, kw_only=True)
class UsbEmulator(LossyLine, IBackend):  # type: ignore[misc]
    """Plays a USB device as a pyusb backend: one interface with an endpoint each way, held at first by the kernel."""

    usb_id: ClassVar[tuple[int, int]]
    interface_class: ClassVar[int]
    endpoint_type: ClassVar[int]

    ports: tuple[int, ...] = (2,)
    """There is a meter on each of these ports of bus 1."""
    denied: bool = False
    silent: bool = False

    def __post_init__(self) -> None:
        self.claimed = False
        self.kernel_driver = True
        self._gone = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.vanish()

    def vanish(self) -> None:
        self._gone = True

    def enumerate_devices(self) -> Iterator[int]:
        return iter(() if self._gone else self.ports)

    def get_device_descriptor(self, port: int) -> _Descriptor:
        vendor, product = self.usb_id
        return _Descriptor(idVendor=vendor, idProduct=product, bNumConfigurations=1, bus=1, port_numbers=(port,))

    def get_configuration_descriptor(self, port: int, configuration: int) -> _Descriptor:
        return _Descriptor(bNumInterfaces=1, bConfigurationValue=1)

    def get_interface_descriptor(self, port: int, interface: int, alternative: int, configuration: int) -> _Descriptor:
        if alternative:
            raise IndexError
        return _Descriptor(bInterfaceClass=self.interface_class, bNumEndpoints=2)

    def get_endpoint_descriptor(self, port: int, endpoint: int, *_: int) -> _Descriptor:
        return _Descriptor(bEndpointAddress=(0x81, 0x01)[endpoint], bmAttributes=self.endpoint_type, wMaxPacketSize=64)

    def open_device(self, port: int) -> int:
        if self.denied:
            raise USBError("Access denied (insufficient permissions)", errno=errno.EACCES)
        return port

    def close_device(self, handle: int) -> None:
        """Its interface has been released by then, if this client held it."""

    def get_configuration(self, handle: int) -> int:
        return 1

    def is_kernel_driver_active(self, handle: int, interface: int) -> bool:
        return self.kernel_driver

    def detach_kernel_driver(self, handle: int, interface: int) -> None:
        self.kernel_driver = False

    def attach_kernel_driver(self, handle: int, interface: int) -> None:
        self._check_free()
        self.kernel_driver = True

    def claim_interface(self, handle: int, interface: int) -> None:
        self._check_free()
        self.claimed = True

    def release_interface(self, handle: int, interface: int) -> None:
        self.claimed = False

    def _deliver(self, transfer: bytes, buffer: Any) -> int:
        transfer = self._carried(transfer)
        if len(transfer) > len(buffer):
            raise USBError("Overflow", errno=errno.EOVERFLOW)
        buffer[: len(transfer)] = array("B", transfer)
        return len(transfer)

    def _time_out(self, milliseconds: int) -> NoReturn:
        time.sleep(milliseconds / 1000)
        raise USBTimeoutError("Operation timed out", errno=errno.ETIMEDOUT)

    def _check_free(self) -> None:
        if self.kernel_driver or self.claimed:
            raise USBError("Resource busy", errno=errno.EBUSY)

    def _check_present(self) -> None:
        if self._gone:
            raise USBError("No such device (it may have been disconnected)", errno=errno.ENODEV)
