from .api.demo import demo as demo
from .api.embed import EmbedResult as EmbedResult
from .api.embed import embed as embed
from .api.evaluate import evaluate as evaluate
from .api.export import cells as cells
from .api.export import export as export
from .api.inspect import inspect as inspect
from .api.pictures import crops as crops
from .api.pictures import gallery as gallery
from .api.pictures import thumbnail as thumbnail
from .api.requery import requery as requery
from .api.run import run as run
from .api.search import search as search
from .api.study import StudyResult as StudyResult
from .api.study import study as study
from .api.train import train as train
from .errors import UsageError as UsageError
from .errors import WsiScreenError as WsiScreenError
from .outputs.matches import SearchResult as SearchResult
from .outputs.results import SlideResult as SlideResult
from .query.matches import Match as Match

__version__: str
