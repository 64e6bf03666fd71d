"""Makes docs/view.png from a sample capture: .venv/bin/python scripts/report-picture.py"""

import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[1]
VIEW = [sys.executable, "-m", "agent_footprint", "view", "--no-open", "captures/codex-session.flow.zst"]

with subprocess.Popen(VIEW, cwd=ROOT, stdout=subprocess.PIPE, text=True) as viewer, sync_playwright() as playwright:
    try:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 1400}, device_scale_factor=1.25)
        page.goto(viewer.stdout.readline().strip())
        page.wait_for_selector(".treemap .cell")
        page.locator(".jumps a").first.hover()
        treemap = page.locator(".treemap").bounding_box()
        clip = {"x": 0, "y": 0, "width": 1280, "height": treemap["y"] + treemap["height"] + 8}
        page.screenshot(path=ROOT / "docs" / "view.png", clip=clip)
    finally:
        viewer.terminate()
