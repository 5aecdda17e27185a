"""The built-in encoders, one a file."""

import sidemetric as sm
from sidemetric_plugins.encoders.category import Category
from sidemetric_plugins.encoders.cyclic import Cyclic
from sidemetric_plugins.encoders.date import Date
from sidemetric_plugins.encoders.image import Image
from sidemetric_plugins.encoders.number import Number
from sidemetric_plugins.encoders.ordinal import Ordinal
from sidemetric_plugins.encoders.sentence import Sentence
from sidemetric_plugins.encoders.text import Text
from sidemetric_plugins.encoders.vector import Vector


@sm.hookimpl
def sidemetric_encoders() -> list[type[sm.Encoder]]:
    return [Category, Cyclic, Date, Image, Number, Ordinal, Sentence, Text, Vector]
