"""Pickles that only this process and its forks can read, so that a killed run leaves no vault value on the disk."""

import copyreg
import io
import os
import pickle
from typing import Any

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from ...module_utils.base.secret import Secret

# Made on import. Ansible imports each action plugin before it forks the workers that run it.
_CIPHER = AESGCM(AESGCM.generate_key(256))
_NONCE_BYTES = 12


def dumps(value: object) -> bytes:
    plain = io.BytesIO()
    pickler = pickle.Pickler(plain)
    pickler.dispatch_table = {**copyreg.dispatch_table, Secret: lambda secret: (Secret, (secret.reveal(),))}
    pickler.dump(value)
    nonce = os.urandom(_NONCE_BYTES)
    return nonce + _CIPHER.encrypt(nonce, plain.getvalue(), None)


def loads(content: bytes) -> Any:
    return pickle.loads(_CIPHER.decrypt(content[:_NONCE_BYTES], content[_NONCE_BYTES:], None))
