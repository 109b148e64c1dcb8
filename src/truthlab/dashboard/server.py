"""Checks what can be checked, and then hands the page to Solara's server."""

import contextlib
import errno
import os
import socket
import warnings
from collections.abc import Sequence
from importlib.util import find_spec

from truthlab.errors import ScenarioError
from truthlab.scenarios.loading import Source, load


def serve(source: Source, settings: Sequence[str] = (), host: str = "127.0.0.1", port: int = 8765) -> None:
    """Serve the dashboard until interrupted. Port 0 takes any free one."""
    if not all(map(find_spec, ("solara", "altair", "uvicorn"))):
        raise ScenarioError("serve", "needs an extra; install it with: pip install 'truthlab[dashboard]'")
    scenario = load(source, settings)
    with _listen(host, port) as listener:
        # Solara reads these when it is imported. Left alone, it reports each start to its makers.
        os.environ["SOLARA_APP"] = "truthlab.dashboard.page:app"
        os.environ["SOLARA_TELEMETRY_MIXPANEL_ENABLE"] = "false"
        # Its remarks on Mesa's hooks and on cookies without HTTPS are nothing that a user can act on.
        warnings.filterwarnings("ignore", category=UserWarning, module="solara")
        import solara.server.settings
        import uvicorn
        from solara.server.starlette import app

        from truthlab.dashboard import page
        from truthlab.dashboard.choices import Menu

        solara.server.settings.theme.show_banner = False
        page.app = page.Dashboard(Menu(scenario))
        address = f"[{host}]" if ":" in host else host
        print(f"The dashboard is at http://{address}:{listener.getsockname()[1]}/ until Ctrl-C.", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    if not host.strip():  # to a socket, that means every network
        raise ScenarioError("--host", "is blank; give an address of this machine, such as 127.0.0.1")
    if not 0 <= port <= 65_535:
        raise ScenarioError("--port", f"is {port}; give one up to 65535, or 0 for any free one")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:  # the latter for a name that cannot be encoded
        if getattr(error, "errno", None) in (errno.EADDRINUSE, errno.EACCES):
            problem = f"{port} is in use or reserved; give another, or 0 for any free one"
            raise ScenarioError("--port", problem) from None
        raise ScenarioError("--host", f"{host!r} is no address of this machine; try 127.0.0.1") from None
