"""Print how many of each package's branches the last coverage run took, and fail if that is below a floor."""

import sys

import coverage


def percentage(measured: coverage.Coverage, package: str) -> float:
    """Return the share of the package's branches that were taken. coverage's own total counts lines too."""
    folder = f"/kubectl_safelabel/{package}/"
    files = [file for file in measured.get_data().measured_files() if folder in file]
    exits = [counts for file in files for counts in measured.branch_stats(file).values()]
    return 100 * sum(taken for _, taken in exits) / sum(total for total, _ in exits)


if __name__ == "__main__":
    floor, *packages = sys.argv[1:]
    measured = coverage.Coverage()
    measured.load()
    shares = {package: percentage(measured, package) for package in packages}
    print("Branches taken:", ", ".join(f"{package} {share:.0f}%" for package, share in shares.items()))
    if min(shares.values()) < int(floor):
        sys.exit(f"Each package needs {floor}%. `coverage report -m` shows what is missing.")
