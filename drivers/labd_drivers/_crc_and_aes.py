"""Checks and ciphers that several meters use."""

from typing import Any


def crc16_modbus(data: bytes) -> int:
    crc = 0xFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0xA001 if crc & 1 else 0)
    return crc


def encrypt(key: bytes, blocks: bytes) -> bytes:
    return bytes(_aes(key).encryptor().update(blocks))


def decrypt(key: bytes, blocks: bytes) -> bytes:
    return bytes(_aes(key).decryptor().update(blocks))


def _aes(key: bytes) -> Any:
    """The meters' keys are fixed and published: this is their framing, and protects nothing."""
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    return Cipher(algorithms.AES(key), modes.ECB())
