from labd.model.result import Result


class FoundInstrument(Result):
    """A `FoundInstrument` is one that a driver knows, with its line for the lab file."""

    name: str
    link: str
    settings: dict[str, str]
    line: str
    complete: bool
    note: str
    problem: str | None


class UnknownPort(Result):
    """An `UnknownPort` is a serial port that no driver claims."""

    link: str = "serial"
    port: str
    name: str
    usb_id: str
    usb_port: str
    interface: int
    problem: str | None

    @property
    def words(self) -> list[str]:
        return [self.port, self.usb_id, self.name]


class UnknownUsb(Result):
    """An `UnknownUsb` is a USB device that no driver claims."""

    link: str = "usb"
    usb_id: str
    usb_port: str
    name: str

    @property
    def words(self) -> list[str]:
        return [f"USB {self.usb_port}", self.usb_id, self.name]


class UnknownRadio(Result):
    """An `UnknownRadio` is a Bluetooth LE device that no driver claims."""

    link: str = "bluetooth"
    address: str
    name: str

    @property
    def words(self) -> list[str]:
        return [self.address, self.name]


Unidentified = UnknownPort | UnknownUsb | UnknownRadio


class Survey(Result):
    """A `Survey` holds all that `labd scan` found on this host."""

    instruments: list[FoundInstrument]
    unidentified: list[Unidentified]
    warnings: list[str]

    @property
    def problems(self) -> list[str]:
        """Why this user could not open some of them."""
        things = (*self.instruments, *self.unidentified)
        return [each.problem for each in things if isinstance(each, FoundInstrument | UnknownPort) and each.problem]
