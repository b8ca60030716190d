"""OpenMM's HIP platform against its Reference platform, on a box of charged diatomic molecules."""

import itertools

import numpy as np
import openmm
from openmm import unit

SIDE, SPACING = 5, 0.5  # molecules, and nanometres between them

system, bonds, nonbonded = openmm.System(), openmm.HarmonicBondForce(), openmm.NonbondedForce()
system.setDefaultPeriodicBoxVectors(*(SIDE * SPACING * np.eye(3)))
nonbonded.setNonbondedMethod(openmm.NonbondedForce.CutoffPeriodic)
positions, random = [], np.random.default_rng(1)
for cell in itertools.product(range(SIDE), repeat=3):
    for charge, offset in ((0.3, 0.0), (-0.3, 0.07)):
        last = system.addParticle(14.0)
        nonbonded.addParticle(charge, 0.3, 0.5)
        positions.append(SPACING * np.array(cell) + offset + random.normal(0, 0.01, 3))
    bonds.addBond(last - 1, last, 0.12, 1e5)
    nonbonded.addException(last - 1, last, 0, 1, 0)
system.addForce(bonds)
system.addForce(nonbonded)


def simulate(platform):
    """The energy, forces and positions after a few steps."""
    integrator = openmm.VerletIntegrator(0.001)
    context = openmm.Context(system, integrator, openmm.Platform.getPlatformByName(platform))
    context.setPositions(np.array(positions))
    integrator.step(20)
    state = context.getState(getEnergy=True, getForces=True, getPositions=True)
    quantities = state.getPotentialEnergy(), state.getForces(asNumpy=True), state.getPositions(asNumpy=True)
    return [each.value_in_unit_system(unit.md_unit_system) for each in quantities]


for got, wanted in zip(simulate("HIP"), simulate("Reference"), strict=True):
    assert np.linalg.norm(got - wanted) < 1e-3 * np.linalg.norm(wanted), (got, wanted)  # HIP's is in single precision
print("ok")
