"""The pages for people: the playground and Swagger UI. Neither loads anything from elsewhere."""

import base64
import hashlib
import re
from pathlib import Path

from flask import Flask, Response, send_from_directory
from flask_swagger_ui import get_swaggerui_blueprint

_PLAYGROUND = Path(__file__).parents[1] / "playground"
_POLICY = (
    "default-src 'none'; script-src 'self'{scripts}; style-src 'self'{styles}; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'"
)


def add_pages(app: Flask) -> None:
    @app.get("/")
    @app.get("/playground/<path:name>")
    def playground(name: str = "index.html") -> Response:
        # Windows may have registered another type for scripts, and modules then do not load.
        kind = "text/javascript" if name.endswith(".js") else None
        response = send_from_directory(_PLAYGROUND, name, mimetype=kind)
        response.headers["Content-Security-Policy"] = _POLICY.format(scripts="", styles="")
        return response

    config = {"app_name": "mdpdsl API", "layout": "BaseLayout", "validatorUrl": None}
    swagger = get_swaggerui_blueprint("/docs", "/openapi.json", config)
    swagger.after_request(_allow_swagger)
    app.register_blueprint(swagger)
    app.add_url_rule("/docs", "swagger_ui.show")


def _allow_swagger(response: Response) -> Response:
    """Its page starts from an inline script, which the policy names by its hash."""
    page = b"" if response.direct_passthrough else response.get_data()
    hashes = "".join(
        f" 'sha256-{base64.b64encode(hashlib.sha256(script).digest()).decode()}'"
        for script in re.findall(rb"<script>(.*?)</script>", page, re.DOTALL)
    )
    policy = _POLICY.format(scripts=hashes, styles=" 'unsafe-inline'")
    response.headers["Content-Security-Policy"] = policy
    return response
