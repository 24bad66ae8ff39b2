"""Find a vocabulary by path or name, and give it its domain's competitors."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from wsi_screen.errors import UsageError, VocabularyError, suggestion
from wsi_screen.files import read_text
from wsi_screen.paths import bundled
from wsi_screen.vocabulary.document import Node, parse_document
from wsi_screen.vocabulary.parsing import parse_classes, parse_glossary, parse_vocabulary
from wsi_screen.vocabulary.schema import DOMAINS, MAX_FILE_MB, Vocabulary
from wsi_screen.vocabulary.sheet import sheet_document


def bank_names() -> list[str]:
    return sorted(path.stem for path in bundled("prompt_banks").glob("*.yaml"))


@cache
def bank(name: str) -> Vocabulary:
    """A built-in vocabulary as its file has it, without competitors."""
    return _read(bundled("prompt_banks") / f"{name}.yaml", None)


def check_domain(name: str) -> str:
    if (domain := name.strip().casefold()) not in DOMAINS:
        raise UsageError(f"There is no domain {name!r}. {suggestion(domain, DOMAINS)}")
    return domain


def load_vocabulary(
    source: str | Path | None, domain: str | None = None, *, competitors: bool = True
) -> Vocabulary:
    """A file, else a built-in bank of that name. `domain` alone means that domain's bank."""
    domain = check_domain(domain) if domain else None
    if source is None:
        if domain is None:
            raise UsageError(f"Say what to look for: --domain ({', '.join(DOMAINS)}) or --vocab FILE.")
        return bank(domain)
    name = str(source).casefold().removesuffix(".yaml")
    if Path(source).is_file():
        vocabulary = _read(Path(source), domain)
    elif name in bank_names():
        vocabulary = bank(name)
    else:
        raise VocabularyError(
            f"{source}: no such file or built-in bank. Check the path, or see `wsi-screen vocab list`."
        )
    if domain and vocabulary.domain not in (None, domain):
        raise VocabularyError(f"{source}: it is for {vocabulary.domain}, not {domain}. Leave out --domain.")
    vocabulary = replace(vocabulary, domain=domain or vocabulary.domain)
    return _with_competitors(vocabulary) if competitors else vocabulary


def load_glossary(path: Path) -> Mapping[str, str]:
    """A file of `term: description` lines, or a vocabulary with a `glossary`."""
    root = parse_document(read_text(path, max_mb=MAX_FILE_MB, error=VocabularyError), path)
    top = (
        {str(key.value).casefold(): value for key, value in root.value}
        if isinstance(root.value, tuple)
        else {}
    )
    if "classes" in top and "glossary" not in top:
        raise VocabularyError(f"{path}: this vocabulary has no `glossary`. Add one, or leave --glossary out.")
    return parse_glossary(top.get("glossary", root))


def from_yaml(text: str, name: str) -> Vocabulary:
    """What `to_yaml` wrote."""
    return parse_vocabulary(parse_document(text, Path(name)), name)


def _with_competitors(vocabulary: Vocabulary) -> Vocabulary:
    if vocabulary.domain is None:
        return vocabulary
    home = bank(vocabulary.domain)
    vocabulary = replace(vocabulary, categories=vocabulary.categories or home.categories)
    if vocabulary.is_complete or vocabulary.taught_with:  # a taught one was saved complete
        return vocabulary
    competitors = tuple(c for c in home.classes if not c.is_flagged and vocabulary.index_of(c.name) is None)
    return replace(
        vocabulary,
        classes=vocabulary.classes + competitors,
        system=vocabulary.system or home.system,
        adequacy=vocabulary.adequacy or home.adequacy,
    )


def _read(path: Path, domain: str | None) -> Vocabulary:
    if path.suffix.lower() in (".csv", ".tsv"):
        return parse_vocabulary(sheet_document(path), path.stem)
    root = parse_document(read_text(path, max_mb=MAX_FILE_MB, error=VocabularyError), path)
    pairs = root.value if isinstance(root.value, tuple) else ()
    top = {str(key.value).casefold(): value for key, value in pairs}
    if "prompts" in top and top.keys() <= {"prompts", "description"}:
        return _from_published_layout(path, top["prompts"], domain)
    return parse_vocabulary(root, path.stem)


def _from_published_layout(path: Path, prompts: Node, domain: str | None) -> Vocabulary:
    """The CytoSPM authors' JSON maps labels to prompts. Our banks know each label's name, role and domain."""
    classes, domains = [], set()
    for theirs in parse_classes(prompts):
        found = ((b, i) for b in map(bank, bank_names()) if (i := b.index_of(theirs.name)) is not None)
        home, index = next(found, (None, 0))
        if home is None or theirs.name not in home.classes[index].aliases:
            classes.append(theirs)
        elif domain in (None, home.domain):
            classes.append(replace(home.classes[index], prompts_by_attribute=theirs.prompts_by_attribute))
            domains.add(home.domain)
    if len(domains) > 1:
        raise VocabularyError(
            f"{path}: it spans several domains, and scores outside a slide's own domain mean nothing. "
            "Add --domain."
        )
    if not classes:
        raise VocabularyError(f"{path}: it has no {domain} class. Choose another --domain.")
    return Vocabulary(path.stem, tuple(classes), domain=next(iter(domains), None))
