"""Gemini CLI has one base URL for each way of logging in."""

from ..base.recording import Recording


class GeminiRecording(Recording):
    """Points Gemini CLI at the proxy, however it logs in."""

    base_url_variables = ("GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "CODE_ASSIST_ENDPOINT")
    proxy_hint = "it ran in its container sandbox (--sandbox), which cannot reach this machine's loopback"
