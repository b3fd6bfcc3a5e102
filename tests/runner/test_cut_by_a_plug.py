"""The guard's last resort, through a Shelly with firmware 2.0."""

from labd.model import clock
from labd.virtual.emulators.lm35 import Lm35Emulator
from labd.virtual.emulators.shelly import ShellyEmulator
from labd.virtual.emulators.source import Steady
from tests.rigs.certificate import self_signed
from tests.rigs.sshd import sshd
from tests.runner.support import finished, hanging, hangs
from tests.runner.test_guard import Chip, lm35


def test_the_power_is_cut_over_https_while_the_plug_is_short_of_nonces(user):
    chip = Chip()
    with (
        sshd() as server,
        Lm35Emulator(chip, interval_s=0.25) as sensor,
        ShellyEmulator(Steady(5), has_meter=False, password="hush-word") as plug,
    ):
        plug.on_switch = lambda _: server.cut()
        plug.tls, fingerprint = self_signed(user.folder)
        keys = {"driver": "shelly", "url": plug.url, "password": "hush-word", "certificate": fingerprint}
        device = {"ssh": server.ssh, "workdir": user.folder}
        user.write_lab(device, {"chip": lm35(sensor), "plug": keys}, limits={"chip": "85 degC"}, switch="plug")
        user.write_experiment(run=hangs(user.folder))
        process = user.start("run", "experiment.yaml", "--json")
        hanging(user.folder)
        # Other clients have taken every place in its table, labd's too.
        plug.nonces, plug.table_is_full = {}, True
        server.freeze()
        chip.hot_from = clock.now()
        run = finished(process, status=1)
    assert (plug.switched, plug.throttled) == ([(0, False)], 1)
    assert "plug cut the power" in run["error"]
