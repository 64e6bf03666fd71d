"""Makes docs/report.png from a sample capture: .venv/bin/python scripts/report-picture.py"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[1]

with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    report, capture = Path(folder, "report.html"), ROOT / "captures" / "codex-session.flow.zst"
    subprocess.run([sys.executable, "-m", "agent_footprint", "report", capture, "--html", report], check=True)
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1280, "height": 1200}, device_scale_factor=1.25)
    page.goto(report.as_uri())
    bottom = page.locator("#tables").bounding_box()["y"]
    page.screenshot(path=ROOT / "docs" / "report.png", clip={"x": 0, "y": 0, "width": 1280, "height": bottom - 2})
