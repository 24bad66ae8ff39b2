"""How far a class can be trusted, which depends on the specimen type as much as on the class."""

from collections.abc import Collection

from wsi_screen.networks.spec import ModelSpec
from wsi_screen.query.rules import Rules
from wsi_screen.query.teach.lessons import Lessons
from wsi_screen.qupath import class_key
from wsi_screen.vocabulary.loading import bank, bank_names
from wsi_screen.vocabulary.schema import DOMAINS, CellClass, Vocabulary

TRAINED, TRANSFERRED, EXAMPLES = "trained", "transferred", "examples"
CRITERIA, TEXT_ONLY = "criteria", "text-only"

_BUNDLED_DOMAIN = "cervical"
"""The one specimen type on which lite and morph learned lesions, and had their thresholds fitted."""


def class_trust(vocabulary: Vocabulary, spec: ModelSpec, rules: Rules, lessons: Lessons) -> list[str]:
    """Any lesson ends a calibration. Rejections alone do not make a text-only class worth counting."""
    domain = _specimen_type(vocabulary, spec)
    few_shot = set(map(class_key, spec.options.get("taught_texts", ())))

    def trust(index: int, cell_class: CellClass) -> str:
        linear, text = cell_class.lesson, cell_class.text_for(spec.architecture)
        if lessons.members[index] or (linear and linear.count) or class_key(text) in few_shot:
            return EXAMPLES
        if not spec.was_trained_on(text) and index != rules.unexplained:
            return CRITERIA if rules.where[index] else TEXT_ONLY
        if lessons.is_moved[index] or (linear and any(linear.weights)):
            return EXAMPLES
        is_atypia = index == rules.unexplained
        learned_in = _atypia_domains(spec) if is_atypia else _domains_of(text, spec, cell_class.name)
        return TRAINED if domain in learned_in else TRANSFERRED

    return [trust(index, cell_class) for index, cell_class in enumerate(vocabulary.classes)]


def is_calibrated(vocabulary: Vocabulary, spec: ModelSpec, min_score: float) -> bool:
    """Whether `min_score` is the model's threshold, and was fitted on this specimen type."""
    is_fitted = spec.calibrated and min_score == spec.min_score
    return is_fitted and _specimen_type(vocabulary, spec) in _atypia_domains(spec)


def _specimen_type(vocabulary: Vocabulary, spec: ModelSpec) -> str | None:
    """A vocabulary that names no domain may imply one: who asks for HSIL has a cervical slide."""
    if vocabulary.domain:
        return vocabulary.domain
    texts = [c.text_for(spec.architecture) for c in vocabulary.classes if c.role == "abnormal"]
    implied = {domain for text in texts if spec.was_trained_on(text) for domain in _domains_of(text, spec)}
    return implied.pop() if len(implied) == 1 else None


def _domains_of(text: str, spec: ModelSpec, name: str = "") -> Collection[str | None]:
    """Where the model learned a trained text. `None` stands for a vocabulary without a domain.

    A model's `domains` say so by class. Older models have none, and then the banks tell.
    """
    stated = {class_key(learned): domains for learned, domains in spec.options.get("domains", {}).items()}
    for key in (class_key(text), class_key(name)):
        if key in stated:
            return stated[key]
    # Each of cytospm's texts belongs to one bank. The other models' classes recur in all of them.
    for home in map(bank, bank_names() if spec.is_dense else (_BUNDLED_DOMAIN, "leukocytes")):
        if (index := _index_by_text(home, text, spec)) is not None:
            return stated.get(class_key(home.classes[index].name), {home.domain} - {None})
    return (*DOMAINS, None)  # a class of the user's own training


def _index_by_text(vocabulary: Vocabulary, text: str, spec: ModelSpec) -> int | None:
    texts = [class_key(c.text_for(spec.architecture)) for c in vocabulary.classes]
    return texts.index(class_key(text)) if class_key(text) in texts else vocabulary.index_of(text)


def _atypia_domains(spec: ModelSpec) -> Collection[str | None]:
    """Atypia and the threshold come from the abnormal classes, and hold where those were learned."""
    if abnormal := spec.options.get("abnormal_classes"):
        return {domain for name in abnormal for domain in _domains_of(name, spec)}
    return (_BUNDLED_DOMAIN,)
