"""Stage II for morph: SPM on the words that it can read, with no abnormal class beyond the cell's atypia."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wsi_screen.heads.atypia import logit
from wsi_screen.heads.head import Head
from wsi_screen.heads.matcher import Matcher, sigmoid
from wsi_screen.heads.words import clauses, concepts_of
from wsi_screen.networks.text.embedding import embed
from wsi_screen.qupath import class_key
from wsi_screen.store.cells import Cells
from wsi_screen.vocabulary.criteria import meets
from wsi_screen.vocabulary.schema import CellClass


class _Reader(Head):
    def text_vectors(self, embeddings: np.ndarray) -> np.ndarray:
        concepts = concepts_of(embeddings, self.tensors)
        spare = self.tensors["names"].shape[1] - concepts.shape[-1]
        return np.pad(concepts, [(0, 0)] * (concepts.ndim - 1) + [(0, spare)])


class MorphMatcher(Matcher):
    def __init__(self, head: Head, classes: Sequence[CellClass], use_names: bool = True) -> None:
        spec = head.spec
        said = [_clauses_of(c, head) for c in classes]
        texts = list(dict.fromkeys(text for own in said for text in own))
        meanings = concepts_of(embed(spec.text_encoder, texts), head.tensors) if texts else np.empty((0, 0))
        is_read = {text: meaning.any() for text, meaning in zip(texts, meanings, strict=True)}
        read = [tuple(text for text in own if is_read[text]) for own in said]
        trimmed = [replace(c, prompts_by_attribute={"": own}) for c, own in zip(classes, read, strict=True)]
        super().__init__(_Reader(spec, head.sha256, head.tensors), trimmed, use_names)

        if "name_bias" in head.tensors:  # a fine-tuned name has a length and a bias of its own
            rows = {class_key(text): row for row, text in enumerate(spec.trained_texts)}
            own = [rows[class_key(self.texts[index])] for index in np.flatnonzero(self.is_trained)]
            self.name_weight[self.is_trained] *= np.linalg.norm(
                head.tensors["names"][own], axis=1, keepdims=True
            )
            self._bias[0, self.is_trained, 0] = head.tensors["scale"] * head.tensors["name_bias"][own]
        self.unread = [tuple(text for text in own if not is_read[text]) for own in said]
        self.is_readable = self.is_trained | np.array([bool(own) for own in read])
        # The detector proposes nuclei, which an organism lacks or hardly shows.
        self.is_findable = self.is_trained | np.array([c.role != "organism" for c in classes])
        lesions = set(map(class_key, spec.options["abnormal_texts"]))
        self._lesions = [index for index, text in enumerate(self.texts) if class_key(text) in lesions]
        self._criteria = [classes[index].where for index in self._lesions]
        self._is_high_grade = np.array([classes[index].grade == "high" for index in self._lesions])
        self._needs_atypia = ~self.is_trained & np.array([c.role == "abnormal" for c in classes])

    def weigh(self, matched: np.ndarray, cells: Cells) -> np.ndarray:
        """Words say which kind of abnormal cell it is. Whether it is one is for the model to say."""
        atypia = (cells["atypia"] / cells.objectness)[:, None]
        allowed = (atypia / self.ceiling[self._needs_atypia]).clip(max=1)  # the ceiling is applied later
        if self._lesions:
            graded = self._graded(matched[:, self._lesions], cells)
            matched[:, self._lesions] = graded - (graded.max(axis=1, keepdims=True) - logit(atypia)).clip(0)
        matched[:, self._needs_atypia] = logit(sigmoid(matched[:, self._needs_atypia]) * allowed)
        return matched

    def _graded(self, logits: np.ndarray, cells: Cells) -> np.ndarray:
        """A cell that fails its class's criteria passes to the next class, but never to a higher grade.

        Thus a cell that looks like LSIL, and whose nucleus is too small for that, is ASC-US.
        """
        columns = {own.column: cells[own.column] for where in self._criteria for own in where}
        is_met = np.column_stack([meets(where, columns, len(cells)) for where in self._criteria])
        is_open = is_met & (self._is_high_grade <= self._is_high_grade[logits.argmax(axis=1), None])
        rows = np.flatnonzero(is_open.any(axis=1))
        logits[rows, np.where(is_open, logits, -np.inf).argmax(axis=1)[rows]] = logits.max(axis=1)[rows]
        return logits


def _clauses_of(cell_class: CellClass, head: Head) -> list[str]:
    name = cell_class.text_for(head.spec.architecture)
    needs_no_words = cell_class.is_wordless or head.spec.was_trained_on(name)
    prompts = cell_class.prompts or (() if needs_no_words else (name,))
    return list(dict.fromkeys(clause for prompt in prompts for clause in clauses(prompt)))
