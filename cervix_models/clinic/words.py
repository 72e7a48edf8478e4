"""The clinic's own catalogue of translations."""

from cervix_models.base.languages import Catalogue

_ = Catalogue("clinic")
ngettext = _.plural
