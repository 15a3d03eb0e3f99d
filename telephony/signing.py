"""Twilio's request signatures."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from twilio.request_validator import RequestValidator

HEADER = "X-Twilio-Signature"


@dataclass(frozen=True)
class Signer:
    secret: str = field(repr=False)

    def sign(self, url: str, form: Mapping[str, str]) -> str:
        return str(RequestValidator(self.secret).compute_signature(url, form))

    def signed_webhook(self, url: str, form: Mapping[str, object], signature: str) -> bool:
        try:
            return bool(RequestValidator(self.secret).validate(url, form, signature))
        except (ValueError, TypeError):  # a port that is no number, or a field that is no text
            return False

    def signed_upgrade(self, url: str, signature: str) -> bool:
        """Twilio sometimes signs a stream's URL with a slash on its end."""
        return any(self.signed_webhook(url + ending, {}, signature) for ending in ("", "/"))
