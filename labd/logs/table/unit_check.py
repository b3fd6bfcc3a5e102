"""Checks a header's units against each other: watts are volts times amperes, and they add up to the counter."""

import math
from dataclasses import replace

from labd.logs.log import Role
from labd.logs.plausibility import MOST_W
from labd.logs.table.header import LogColumn
from labd.logs.table.power_choice import candidates
from labd.logs.table.power_columns import MAINS_V, PowerColumns, agrees, counted_rate, disagreement, in_si, level
from labd.logs.table.sheet import Sheet
from labd.logs.times.time_column import TimeColumn, timing_of
from labd.logs.units import HeaderUnit
from labd.model.errors import InputError

PLAUSIBLE: dict[Role, tuple[float, float]] = {"power": (0, MOST_W), "current": (0, 200), "voltage": (0.3, 1500)}
"""What a bench's meter can carry, in SI units."""
_LIKELY = {"µW", "mW", "W", "kW", "nA", "µA", "mA", "A", "mV", "V"}
_FAR_APART = 1.0


def check_scale(sheet: Sheet, timing: TimeColumn, source: PowerColumns) -> tuple[TimeColumn, PowerColumns]:
    """With the units that the rest of the file shows. Raises InputError where it shows only that one is wrong."""
    check = _UnitCheck(sheet, timing, source)
    check.settle_mega()
    if not source.reading.typed and source.reading.role != "counter":
        check.against_product()
        check.against_counter()
    source.notes.extend(_assumptions(sheet, source))
    return check.timing, source


def _assumptions(sheet: Sheet, source: PowerColumns) -> list[str]:
    notes = []
    for column in source.columns:
        named = sheet.layout.columns[column.index].unit
        if named and (beside := sheet.columns[column.index].unit) and beside != named and not column.typed:
            notes.append(f"{column.label} is read in the unit that its rows give, {beside.symbol}, and not its name's.")
        if not column.unit:
            others = f"{column.flag('UNIT')} gives it another unit"
            notes.append(f"{column.label} has no unit: read as {column.read_as.symbol}. {others}.")
        elif not column.typed and column.called and column.role not in column.called:
            notes.append(f"{column.label} is read as {column.role}, which is what its unit measures.")
    if isinstance(source.voltage, LogColumn) and level(in_si(sheet, source.voltage)) > MAINS_V:
        notes.append(
            "On alternating current, volts times amperes is the apparent power, which may be twice the true one."
        )
    return notes


def _thousands(ratio: float, lowest: float = 0.7) -> float:
    """The power of 1000 that the ratio is near, else 1."""
    if not 0 < ratio < math.inf:
        return 1.0
    factor = 1000.0 ** round(math.log10(ratio / 0.6) / 3)
    return factor if lowest < ratio / factor < 1.4 else 1.0


class _UnitCheck:
    def __init__(self, sheet: Sheet, timing: TimeColumn, source: PowerColumns) -> None:
        self._sheet, self.timing, self._source = sheet, timing, source
        alone = {role: own[0] for role in PLAUSIBLE if len(own := candidates(sheet, role)) == 1}
        # Beside several powers, a voltage or a counter may belong to any of them.
        is_only = len(candidates(sheet, source.reading.read_as.role)) <= 1
        self._pair = [alone[role] for role in ("voltage", "current") if role in alone] if is_only else []
        counters = [each for each in candidates(sheet, "counter") if each.unit and not each.unit.is_mega and is_only]
        self._counter = counters[0] if counters and counters[0].index != source.reading.index else None
        self._is_borne_out = False

    @property
    def _watts(self) -> float:
        reading, voltage = self._source.reading, self._source.voltage
        if reading.role == "counter":
            return counted_rate(in_si(self._sheet, reading), self.timing)
        volts = in_si(self._sheet, voltage) if isinstance(voltage, LogColumn) else voltage or 1.0
        return level(in_si(self._sheet, reading) * volts)

    @property
    def _product(self) -> float:
        if len(self._pair) < 2 or self._source.reading.role == "current":
            return 0.0
        return level(in_si(self._sheet, self._pair[0]) * in_si(self._sheet, self._pair[1]))

    @property
    def _counted(self) -> float:
        return counted_rate(in_si(self._sheet, self._counter), self.timing) if self._counter else 0.0

    def settle_mega(self) -> None:
        """A header in capitals spells mW as MW."""
        reading = self._source.reading
        if not reading.unit or not reading.unit.is_mega or reading.typed:
            return
        mega, milli, watts = reading.unit, reading.unit.times(1e-9), self._watts
        assert milli
        for unit, own in (milli, watts * 1e-9), (mega, watts):
            for expected, witness in (self._product, "voltage times current"), (self._counted, "the counter"):
                if agrees(own, expected, 9):
                    self._source.reading = replace(reading, unit=unit, typed=True)
                    self._source.notes.append(f"{reading.label} is read as {unit.symbol}, which agrees with {witness}.")
                    return
        seen = f"{mega.symbol} is ambiguous: a capital M means mega, but it is often typed for milli"
        mend = f"Give {reading.flag(milli.symbol)} or {reading.flag(mega.symbol)}."
        raise InputError(f"{self._sheet.path}: {reading.label}: {seen}. {mend}")

    def against_product(self) -> None:
        if not (product := self._product) or not (watts := self._watts):
            return
        power, (voltage, current) = self._source.reading, self._pair
        witness = f"{voltage.label} times {current.label}"
        factor = _thousands(watts / product, lowest=0.1)
        if factor == 1:
            self._is_borne_out = watts < 2 * product and bool(power.unit or (voltage.unit and current.unit))
            if watts > 2 * product and voltage.unit and current.unit:
                self._source.notes.append(f"{power.label} is {watts / product:.3g} times {witness}: check the units.")
            elif voltage.unit and current.unit and (doubt := disagreement(self._sheet, power, voltage, current)):
                self._source.notes.append(doubt)
            return
        mends = {power: 1 / factor, voltage: factor, current: factor}
        suspects = {column: unit for column, by in mends.items() if (unit := self._would_fit(column, by))}
        absurd = {each: unit for each, unit in suspects.items() if not self._is_plausible(each, each.read_as)}
        suspects = absurd or {each: unit for each, unit in suspects.items() if not each.unit} or suspects
        if agrees(self._counted, watts, _FAR_APART):
            suspects = {current: current.read_as}
        elif agrees(self._counted, watts / factor, _FAR_APART) and (unit := power.read_as.times(1 / factor)):
            suspects = {power: unit}
        if list(suspects) == [power]:
            self._rescale(suspects[power], witness)
        elif power in suspects or not suspects:
            raise self._mismatch(witness, factor)
        else:
            self._source.notes.append(f"{power.label} is not {witness}, whose units seem wrong. It is used as it is.")
        self._is_borne_out = True

    def against_counter(self) -> None:
        if not self._counter or not (counted := self._counted) or not (watts := self._watts):
            return
        reading, label, timing = self._source.reading, self._counter.label, self.timing
        factor = _thousands(watts / counted)
        is_sure = self._is_borne_out or bool(reading.unit)
        if factor == 1 or (self._is_borne_out and not timing.spelling.is_guess):
            if not agrees(watts, counted, _FAR_APART):
                self._source.notes.append(f"{label} rises at {counted:.3g} W, but {reading.label} gives {watts:.3g} W.")
        elif timing.spelling.is_guess and is_sure and (symbol := {1e3: "ms", 1e6: "us", 1e9: "ns"}.get(factor)):
            mended = timing_of(self._sheet, timing.columns, symbol)
            assert mended
            note = f"{timing.label} has no unit: read as {symbol}, to agree with {label}."
            self.timing = replace(mended, notes=(note,))
        elif (
            not timing.spelling.is_guess
            and (unit := self._would_fit(reading, 1 / factor))
            and (not reading.unit or not self._is_plausible(reading, reading.unit))
        ):
            self._rescale(unit, label)
        else:
            raise self._mismatch(label, factor)

    def _is_plausible(self, column: LogColumn, unit: HeaderUnit) -> bool:
        lowest, highest = PLAUSIBLE[unit.role]
        return lowest <= level(self._sheet.values(column)) * unit.factor <= highest

    def _would_fit(self, column: LogColumn, factor: float) -> HeaderUnit | None:
        unit = column.read_as.times(factor)
        return unit if unit and unit.symbol in _LIKELY and self._is_plausible(column, unit) else None

    def _rescale(self, unit: HeaderUnit, witness: str) -> None:
        reading = self._source.reading
        seen = f"does not fit its unit, {reading.unit.symbol}" if reading.unit else "has no unit"
        self._source.notes.append(f"{reading.label} {seen}: read as {unit.symbol}, to agree with {witness}.")
        self._source.reading = replace(reading, unit=unit)

    def _mismatch(self, witness: str, factor: float) -> InputError:
        reading = self._source.reading
        units = [unit.symbol for unit in (reading.read_as, reading.read_as.times(1 / factor)) if unit]
        seen = f"{reading.label} in {units[0]} gives {factor:g} times what {witness} does, so a unit is wrong"
        time = ", and --time COL:UNIT if the time is not in seconds" * self.timing.spelling.is_guess
        return InputError(f"{self._sheet.path}: {seen}. Give {' or '.join(map(reading.flag, units))}{time}.")
