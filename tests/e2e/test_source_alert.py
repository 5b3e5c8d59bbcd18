"""Counters that stop working, from the daemon to the shipped alert and back."""

import pytest

from harness import SCRIPTED, SOURCE
from prometheus import Prometheus, job
from scripted_host import ScriptedHost


@pytest.mark.parametrize("hold", ["1s", pytest.param("5m", marks=pytest.mark.slow)])
def test_counters_that_stop_raise_the_alert_and_recover_with_no_restart(sandbox, hold):
    shipped = (SOURCE / "packaging/monitoring/vecmond-alerts.yml").read_text()
    (sandbox.folder / "alerts.yml").write_text(shipped.replace("for: 5m", f"for: {hold}"))
    host = ScriptedHost(sandbox.folder / "host", "skylakex")
    daemon = sandbox.daemon("counters.interval=200ms", "sampler.enabled=no", program=SCRIPTED,
                            env=host.env)
    prometheus = Prometheus(sandbox, [job("vecmond", daemon.address)],
                            rule_files=[sandbox.folder / "alerts.yml"])
    alert = 'ALERTS{alertname="VecmondSourceDown", source="counters", alertstate="firing"}'

    prometheus.wait_for('instance_source:vecmond_source_up:last_timestamp_seconds'
                        '{source="counters"}')
    [(_, before)] = prometheus.wait_for("sum(vecmond_flops_total) > 0")
    assert not prometheus.query('ALERTS{alertname="VecmondSourceDown"}')

    host.script("type=0 read=EIO open=ENOENT", "type=4 read=EIO open=ENOENT")
    prometheus.wait_for(alert, timeout=900)

    host.script("read=0 open=0")
    prometheus.wait_for(f"absent({alert})")
    prometheus.wait_for(f"sum(vecmond_flops_total) > {before}")
    assert daemon.process.poll() is None
