"""Limits that clients keep to, so that the server never has to refuse a result."""

MESSAGE_LENGTH = 4_000
INFO_BYTES = 16_000
