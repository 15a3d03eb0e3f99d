"""Twilio's side of Kith. Internal: programs use the `/twilio` routes and `kith dial`."""
