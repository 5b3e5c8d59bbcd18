"""Inputs for LAMMPS and GROMACS on two ranks, and what their own timers say of waiting.

With fill=0.5 only half of the box has atoms, so that one rank has nearly all of the work.
"""

import re
import subprocess
from statistics import mean

LAMMPS = """
units lj
processors * 1 1
lattice fcc 0.8
region all block 0 32 0 12 0 12
region filled block 0 {cells} 0 12 0 12
create_box 1 all
create_atoms 1 region filled
mass 1 1
pair_style lj/cut 3
pair_coeff 1 1 1 1
velocity all create 0.7 11
fix move all nve
{balance}
run {steps}
"""

WATER = """
#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spce.itp"
[ system ]
water
[ molecules ]
"""
DYNAMICS = """
integrator = md
dt = 0.001
nsteps = {steps}
coulombtype = reaction-field
rcoulomb = 1.2
rvdw = 1.2
tcoupl = v-rescale
tc-grps = System
tau-t = 0.05
ref-t = 280
"""


def lammps(folder, fill, steps, balance=False):
    (folder / "box.in").write_text(LAMMPS.format(
        cells=32 * fill, steps=steps, balance="balance 1 shift x 20 1" if balance else ""))
    return ["lmp", "-in", "box.in"]


def lammps_waiting(folder):
    row = re.search(r"^Comm .*\| *([\d.]+)$", (folder / "log.lammps").read_text(), re.M)
    return float(row[1]) / 100


def gromacs(folder, fill, steps):
    (folder / "topol.top").write_text(WATER)
    (folder / "grompp.mdp").write_text(DYNAMICS.format(steps=steps))
    for words in (f"solvate -cs spc216.gro -box {10 * fill} 4 4 -p topol.top -o water.gro",
                  "editconf -f water.gro -box 10 4 4 -noc -o conf.gro", "grompp -maxwarn 5"):
        subprocess.run(["gmx", "-nobackup", *words.split()], cwd=folder, check=True,
                       capture_output=True)
    return ["gmx_mpi", "mdrun", "-ntomp", "1", "-dd", "2", "1", "1", "-dlb", "no", "-pin", "off"]


def gromacs_waiting(folder):
    rows = re.findall(r"^ (?:Comm\. |Wait |DD comm\. ).* ([\d.]+)$",
                      (folder / "md.log").read_text(), re.M)
    assert rows
    return sum(map(float, rows)) / 100


def waiting_share(report, command):
    """The mean over the ranks, as the programs' own timers give it."""
    ranks = [each["activity_seconds"] for each in report["processes"]
             if each["command"] == command and each["sampled_seconds"] > 1]
    assert len(ranks) == 2
    return mean(each["waiting"] / sum(each.values()) for each in ranks)
