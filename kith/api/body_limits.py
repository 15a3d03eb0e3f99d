from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

_MAX_BODY_BYTES = 256_000
# Parsing a larger one would hold up every call. The routes that take these read them only after the token.
_MAX_UPLOAD_BYTES = 25_000_000
_UPLOADS = ("/import", "/attachments")


class BodyLimits:
    def __init__(self, app: ASGIApp) -> None:
        self._plain = RequestBodyLimitMiddleware(app, max_body_size=_MAX_BODY_BYTES)
        self._upload = RequestBodyLimitMiddleware(app, max_body_size=_MAX_UPLOAD_BYTES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._upload if scope.get("path", "").endswith(_UPLOADS) else self._plain)(scope, receive, send)
