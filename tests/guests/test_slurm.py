"""Debian's Slurm, Prometheus and Alertmanager with the shipped unit, epilog, rules and route."""

import dataclasses
import email
import email.policy
import re
from pathlib import Path

import pytest

import lab
import machines
from clients import ROUTE_TABLE
from harness import BUILD, SOURCE
from slurm_cluster import COMMON_SLURM_CONF

MONITORING = SOURCE / "packaging/monitoring"
EPILOG = "/usr/share/vecmond/slurm-epilog.sh"
UNITS = "etc/systemd/system"

# By a clock that counts instructions, each second of the jobs' arithmetic would take many.
CGROUP_V2 = dataclasses.replace(machines.SYSTEMD, icount=None, memory_mib=1536,
                                packages=("slurmd", "slurmctld", "dbus"))
CGROUP_V1 = dataclasses.replace(CGROUP_V2, kernel_options=("systemd.unified_cgroup_hierarchy=0",))

# From the host's packages, whose web pages would triple the size of the guest.
PROMETHEUS = ("/usr/bin/prometheus", "/usr/bin/prometheus-alertmanager",
              "/usr/share/prometheus/alertmanager/default.tmpl",
              "/usr/share/prometheus/alertmanager/email.tmpl")

SLURM_CONF = f"""{COMMON_SLURM_CONF}
SlurmctldHost=guest(127.0.0.1)
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldLogFile=/var/log/slurm/slurmctld.log
SlurmdLogFile=/var/log/slurm/slurmd.log
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
Epilog={EPILOG}
NodeName=guest NodeAddr=127.0.0.1 CPUs=2
"""

# An emulated capture costs so much that the usual budget pays for too few, and naming the code of
# the other daemons would take the guest's one CPU.
SETTINGS = """[sampler]
rate = 49
budget = 25%
exclude_cgroups = /system.slice/lab.service, /system.slice/slurmctld.service"""

# Only with cgroup v2 do the jobs leave slurmd's unit.
WITHOUT_SLURMD = f"{SETTINGS}, /system.slice/slurmd.service"

# Slurm resolves with AI_ADDRCONFIG, which fails on a host whose only address is 127.0.0.1.
SECOND_ADDRESS = "[Service]\nExecStartPre=+/lab/busybox ip address add 127.0.0.2/8 dev lo\n"

# A guest's files are all root's at first.
OWNERS = "".join(f"Z /{folder}/{user} - {user} {user}\n"
                 for folder in ("etc", "var/lib", "var/log") for user in ("munge", "slurm"))


def cluster_files():
    return {"etc/slurm/slurm.conf": SLURM_CONF,
            "etc/slurm/cgroup.conf": "CgroupAutomount=yes\nConstrainCores=yes\n",
            "etc/hosts": "127.0.0.1 localhost guest\n",
            f"{UNITS}/munge.service.d/address.conf": SECOND_ADDRESS,
            "etc/tmpfiles.d/cluster.conf": OWNERS,
            "etc/vecmond/vecmond.conf": SETTINGS,
            "usr/bin/vecmond": BUILD / "vecmond",
            f"{UNITS}/vecmond.service": SOURCE / "systemd/vecmond.service",
            EPILOG: SOURCE / "packaging/slurm/slurm-epilog.sh",
            "lab/routes": "".join(f"{route}\n" for route in ROUTE_TABLE)}


def hurried(name):
    return re.sub(r"\b30s\b", "2s", (MONITORING / name).read_text())


def alerting_files():
    return {**cluster_files(), **{path: Path(path) for path in PROMETHEUS},
            **{f"lab/{name}": hurried(name) for name in (
                "prometheus.yml", "alertmanager.yml", "vecmond-rules.yml", "vecmond-alerts.yml")},
            "etc/vecmond/vecmond.conf": WITHOUT_SLURMD,
            "lab/alerting.sh": lab.INSIDE / "slurm-alerting.sh",
            "lab/mail-sink.sh": lab.INSIDE / "slurm-mail-sink.sh"}


def guest(machine, files):
    return lab.guest(machine, lab.INSIDE / "slurm.sh", programs=["tests/workloads/fploop"],
                     files=files)


v2 = guest(CGROUP_V2, alerting_files)
v1 = guest(CGROUP_V1, cluster_files)


def nan_finding(findings):
    [finding] = [each for each in findings["findings"] if each["kind"] == "nan"]
    return finding


def check_jobs(node, cgroup):
    sick, healthy = node["sick"].strip(), node["healthy"].strip()
    finding = nan_finding(node.json("findings"))
    assert (finding["job"], finding["user"], finding["workload"]) == (sick, "ann", "slurm")
    assert re.match(cgroup.format(uid=finding["uid"], job=sick), finding["workload_id"])

    jobs = node.json("ended")["jobs"]
    assert {(job["job"], job["user"], job["verdict"]) for job in jobs} == {
        (sick, "ann", "sick"), (healthy, "bob", "healthy")}
    assert all(job["ended"] for job in jobs)
    # Neither Slurm's clearing up nor the epilog may bring a job back to life.
    assert len(re.findall(r"Job \d+ of \w+ ended", node["journal.log"])) == len(jobs) == 2


def test_jobs_are_known_by_their_ids_and_owners_on_cgroup_v2(v2):
    check_jobs(v2, r"/system\.slice/\w*slurmstepd\.scope/job_{job}/step_0/")


@pytest.mark.slow
def test_jobs_are_known_by_their_ids_and_owners_on_cgroup_v1(v1):
    check_jobs(v1, r"/slurm\w*/uid_{uid}/job_{job}/step_0")


def check_account(node):
    for name, output in ("sick", "ann.out"), ("healthy", "bob.out"):
        [job] = [each for each in node.json("ended")["jobs"] if each["job"] == node[name].strip()]
        used = int(node[f"{name}.cpu"]) / 1e9
        assert job["cpu_exact"] and job["cpu_seconds"] == pytest.approx(used, rel=0.02)
        assert job["cores"] == 1
        assert sum(job["activity_seconds"].values()) == pytest.approx(job["elapsed_seconds"], 0.02)

        given = re.search(r"Given 1 core for .*: [\d.]+ core-(seconds|minutes)\n", node[output])
        assert given, node[output]
        rows = dict(re.findall(r"^  (\w[\w ]*?) +([\d.]+) +\d+%", node[output], re.M))
        unit = 60 if given[1] == "minutes" else 1
        printed = unit * sum(float(value) for row, value in rows.items() if row != "idle")
        assert "vector code" in rows
        assert printed == pytest.approx(used, abs=0.02 * used + 0.05 * unit * len(rows))


def test_epilog_gives_an_account_with_the_cgroups_cpu_time_on_cgroup_v2(v2):
    check_account(v2)


@pytest.mark.slow
def test_epilog_gives_an_account_with_the_cgroups_cpu_time_on_cgroup_v1(v1):
    check_account(v1)


def test_alert_names_the_sick_job_and_no_other(v2):
    [alert] = [each for each in v2.json("alerts")["data"]["alerts"] if each["state"] == "firing"]
    assert alert["annotations"]["summary"] == (
        f"Job {v2['sick'].strip()} of ann on localhost:9465 is computing NaNs")


def test_mail_goes_to_the_owner_alone(v2):
    assert re.findall(r"RCPT TO:<(.*)>", v2["mail"]) == ["ann@example.org"]
    mail = email.message_from_string(v2["mail"].partition("DATA\r\n")[2],
                                     policy=email.policy.default)
    job = v2["sick"].strip()
    assert mail["Subject"] == f"Job {job} of ann on localhost:9465 is computing NaNs"
    text = mail.get_body(["plain"]).get_content()
    assert "in ann-secret." in text and f"vecmond job '{job}'" in text
    assert f"http://localhost:9465/#job={job}" in text


def test_epilog_adds_each_summary_to_its_owners_output(v2):
    assert "NaN" in v2["ann.out"] and "multiply_loop" in v2["ann.out"]
    assert "no fault" in v2["bob.out"] and "NaN" not in v2["bob.out"]


@pytest.mark.parametrize("user, other", [("ann", "bob"), ("bob", "ann")])
def test_user_sees_their_own_names_and_none_of_the_others(v2, user, other):
    replies = {name: v2[name] for name in v2.files
               if name.startswith((f"{user}/", f"{user}.out"))}
    assert f"{user}-secret-folder" in replies[f"{user}/_api_v1_processes"]
    assert replies[f"{user}/_metrics"] and replies[f"{user}/_api_v1_jobs"]
    assert [name for name, reply in replies.items()
            if re.search(rf"(?<![a-z]){other}(?![a-z])", reply)] == []
