"""What `serve` keeps beside the archive."""

from pathlib import Path

METER_FILE, COLLECTOR_FILE = "meter.sqlite", "collector.json"


def is_served(directory: Path) -> bool:
    return (directory / METER_FILE).exists()
