"""The methods of estimation. To add one, write its `Method` and list it here."""

from typing import Literal

from .corrections import FLAC, FLIC
from .likelihood import FIRTH, MLE
from .method import Method
from .ridge import RIDGE

MethodName = Literal["mle", "firth", "flic", "flac", "ridge"]
METHODS: dict[str, Method] = {method.name: method for method in (MLE, FIRTH, FLIC, FLAC, RIDGE)}
