"""The tutorials of OpenFOAM 2412 that the sweep runs, and how each is written."""

from benchmarks.tutorials_solving import Tutorial

# A path, then an encoding, and "decomposed" or "collated". Some scripts decompose by themselves.
_LIST = """
basic/chtMultiRegionFoam/2DImplicitCyclic text
basic/laplacianFoam/flange gzipped
basic/overLaplacianDyMFoam/heatTransfer text
basic/overLaplacianDyMFoam/heatTransferFluxConservation1D text
basic/scalarTransportFoam/pitzDaily text
basic/simpleFoam/implicitAMI binary
combustion/PDRFoam/flamePropagationWithObstacles binary
combustion/coldEngineFoam/freePiston binary
combustion/fireFoam/LES/flameSpreadWaterSuppressionPanel binary
combustion/fireFoam/LES/simplePMMApanel binary
combustion/fireFoam/LES/smallPoolFire2D gzipped
combustion/reactingFoam/RAS/DLR_A_LTS binary
combustion/reactingFoam/laminar/counterFlowFlame2D binary collated
compressible/rhoCentralFoam/forwardStep text
compressible/rhoCentralFoam/movingCone binary
compressible/rhoCentralFoam/obliqueShock gzipped decomposed
compressible/rhoPimpleFoam/RAS/TJunction binary
compressible/rhoPimpleFoam/RAS/angledDuct binary
compressible/rhoPimpleFoam/RAS/mixerVessel2D text
compressible/rhoPimpleFoam/laminar/sineWaveDamping binary
compressible/sonicFoam/RAS/prism binary
compressible/sonicLiquidFoam/decompressionTank binary
discreteMethods/dsmcFoam/freeSpacePeriodic binary
electromagnetics/electrostaticFoam/chargedWire text
electromagnetics/mhdFoam/hartmann binary
financial/financialFoam/europeanCall text
heatTransfer/buoyantBoussinesqPimpleFoam/BenardCells binary
heatTransfer/buoyantBoussinesqSimpleFoam/hotRoom gzipped
heatTransfer/buoyantPimpleFoam/hotRoomWithThermalShell binary
heatTransfer/buoyantSimpleFoam/circuitBoardCooling binary
heatTransfer/buoyantSimpleFoam/comfortHotRoom binary
heatTransfer/chtMultiRegionFoam/multiRegionHeater binary
heatTransfer/chtMultiRegionFoam/reverseBurner binary
heatTransfer/chtMultiRegionSimpleFoam/jouleHeatingSolid text
heatTransfer/chtMultiRegionSimpleFoam/multiRegionHeaterRadiation binary
heatTransfer/chtMultiRegionTwoPhaseEulerFoam/solidQuenching2D binary
heatTransfer/overBuoyantPimpleDyMFoam/movingBox binary
heatTransfer/solidFoam/movingCone binary
incompressible/SRFPimpleFoam/rotor2D binary
incompressible/SRFSimpleFoam/mixer binary
incompressible/icoFoam/cavity/cavity text
incompressible/icoFoam/elbow text decomposed
incompressible/nonNewtonianIcoFoam/offsetCylinder binary
incompressible/overPimpleDyMFoam/simpleRotor binary
incompressible/overPimpleDyMFoam/twoSimpleRotors text
incompressible/pimpleFoam/RAS/TJunctionFan binary
incompressible/pimpleFoam/RAS/TJunctionSwitching binary
incompressible/pimpleFoam/RAS/oscillatingInletACMI2D binary
incompressible/pimpleFoam/RAS/oscillatingInletPeriodicAMI2D binary
incompressible/pimpleFoam/laminar/contactAngleCavity text
incompressible/pimpleFoam/laminar/inclinedPlaneFilm binary
incompressible/pimpleFoam/laminar/mixerVesselAMI2D/mixerVesselAMI2D binary
incompressible/pimpleFoam/laminar/mixerVesselAMI2D/mixerVesselAMI2D-topologyChange binary
incompressible/pimpleFoam/laminar/movingCone gzipped
incompressible/pimpleFoam/laminar/planarContraction binary
incompressible/pisoFoam/laminar/porousBlockage binary
incompressible/shallowWaterFoam/squareBump text
incompressible/simpleFoam/airFoil2D binary collated
incompressible/simpleFoam/mixerVessel2D binary decomposed
incompressible/simpleFoam/pitzDaily gzipped
incompressible/simpleFoam/pitzDailyExptInlet binary
incompressible/simpleFoam/rotatingCylinders text
incompressible/simpleFoam/simpleCar binary
incompressible/simpleFoam/windAroundBuildings binary
lagrangian/MPPICFoam/injectionChannel binary
lagrangian/coalChemistryFoam/simplifiedSiwek text
lagrangian/reactingParcelFoam/filter binary
lagrangian/reactingParcelFoam/splashPanel binary
multiphase/compressibleInterFoam/laminar/climbingRod binary
multiphase/driftFluxFoam/RAS/dahl binary
multiphase/interFoam/RAS/damBreakPorousBaffle binary
multiphase/interFoam/RAS/weirOverflow binary
multiphase/interFoam/laminar/capillaryRise text
multiphase/interFoam/laminar/damBreak/damBreak text
multiphase/interFoam/laminar/damBreakPermeable binary
multiphase/interFoam/laminar/damBreakWithObstacle binary
multiphase/interFoam/laminar/mixerVessel2D binary
multiphase/interFoam/laminar/sloshingTank2D binary
multiphase/interFoam/laminar/waves/waveMakerFlap binary
multiphase/interIsoFoam/discInConstantFlowCyclicBCs binary
multiphase/multiphaseEulerFoam/mixerVessel2D binary
multiphase/overInterDyMFoam/twoSquaresOutDomain binary
multiphase/potentialFreeSurfaceDyMFoam/oscillatingBox binary
multiphase/potentialFreeSurfaceFoam/oscillatingBox gzipped
multiphase/reactingTwoPhaseEulerFoam/RAS/LBend binary decomposed
multiphase/reactingTwoPhaseEulerFoam/RAS/wallBoiling binary
multiphase/twoLiquidMixingFoam/lockExchange binary
multiphase/twoPhaseEulerFoam/RAS/fluidisedBed binary
multiphase/twoPhaseEulerFoam/laminar/mixerVessel2D binary
stressAnalysis/solidDisplacementFoam/plateHole text
stressAnalysis/solidEquilibriumDisplacementFoam/beamEndLoad binary
"""

TUTORIALS = [
    Tutorial(path, encoding, tuple(options))
    for path, encoding, *options in map(str.split, _LIST.strip().splitlines())
]

_NOT_KEPT = (
    "The solver holds values there that its condition does not give, and does not write them."
)
# Differences whose cause is known: by a tutorial's last folder, a pattern for them and the cause.
EXPLAINED = {
    "DLR_A_LTS": ("TabulationResults, walls", _NOT_KEPT),
    "flameSpreadWaterSuppressionPanel": ("alpha, walls", _NOT_KEPT),
    "solidQuenching2D": (r"(wDmdt|wMDotL)\.gasAndLiquid, walls", _NOT_KEPT),
    "TJunctionFan": (
        "p, smooth: 4 of",
        "OpenFOAM has one value for the two sides of a fan, halfway up the jump.",
    ),
    "mixerVesselAMI2D-topologyChange": (
        "slice: [1-9] faces are not drawn",
        "OpenFOAM cuts only a part of some cells that have doubled faces.",
    ),
    "oscillatingInletACMI2D": (
        "nut, smooth",
        "OpenFOAM interpolates from the wall of an ACMI even where that is open.",
    ),
    "TJunctionSwitching": (
        ".*, walls|open area",
        "The ACMI is switched by a 'scale', and the run says that it shows the cells' values.",
    ),
}
