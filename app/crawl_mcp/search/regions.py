"""Regions, named as DuckDuckGo names them and translated for every other engine."""

from dataclasses import dataclass

NO_REGION = "wt-wt"

# A bare country or language means the first region here that has it.
_CODES = """
us-en cn-zh es-es de-de fr-fr pt-pt it-it nl-nl ar-es at-de au-en be-nl be-fr bg-bg br-pt ca-en ca-fr ch-de
ch-fr ch-it cl-es co-es ct-ca cz-cs dk-da ee-et es-ca fi-fi gr-el hk-tzh hr-hr hu-hu id-id id-en ie-en il-he
il-en in-en is-is jp-jp kr-kr lt-lt lv-lv mx-es my-ms my-en no-no nz-en pe-es ph-en ph-tl pk-en pl-pl ro-ro
ru-ru se-sv sg-en sk-sk sl-sl th-th th-en tr-tr tw-tzh ua-uk us-es ue-es uk-en ve-es vn-vi vn-en xa-ar xa-en
xl-es za-en
"""
# DuckDuckGo no longer offers these regions, so it is sent the nearest one. Other engines still know them.
_RETIRED = {
    "ch-it": "it-it", "id-id": "id-en", "il-he": "il-en", "my-ms": "my-en", "ph-tl": "ph-en", "th-th": "th-en",
    "ue-es": "us-es", "ve-es": "co-es", "vn-vi": "vn-en", "xa-en": "xa-ar", "xl-es": "mx-es",
}  # fmt: skip
_ISO_COUNTRIES = {"uk": "gb", "ue": "us", "ct": "es", "sl": "si", "xa": "sa", "xl": "mx"}
_ISO_LANGUAGES = {"jp": "ja", "kr": "ko", "tzh": "zh"}
_STARTPAGE = {
    "br-pt": "pt-BR_BR", "cn-zh": "zh-CN_CN", "hk-tzh": "zh-TW_HK", "tw-tzh": "zh-TW_TW", "uk-en": "en-GB_GB",
    "ph-tl": "fil_PH",
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class Region:
    code: str
    country: str  # ISO 3166
    language: str  # ISO 639

    @property
    def duckduckgo(self) -> str:
        return _RETIRED.get(self.code, self.code)

    @property
    def startpage(self) -> str:
        return _STARTPAGE.get(self.code, f"{self.language}_{self.country.upper()}")

    @property
    def locale(self) -> str:
        """The BCP 47 tag, in which Norwegian is Bokmål."""
        return f"{'nb' if self.language == 'no' else self.language}-{self.country.upper()}"


def parse_region(typed: str) -> Region | None:
    """None for no region. Locales such as `en_US` and bare countries are understood too."""
    name = typed.strip().lower().replace("_", "-")
    if name in (NO_REGION, "", "wt", "all"):
        return None
    if name not in _BY_NAME:
        raise ValueError(
            f"no engine knows the region {typed[:20]!r}; give country-language, such as us-en, uk-en, "
            f"de-de, cn-zh or jp-jp, or {NO_REGION} for none"
        )
    return _BY_NAME[name]


def _index() -> dict[str, Region]:
    regions = [
        Region(code, _ISO_COUNTRIES.get(code[:2], code[:2]), _ISO_LANGUAGES.get(code[3:], code[3:]))
        for code in _CODES.split()
    ]
    names: dict[str, Region] = {}
    for form in (
        "{0.code}",
        "{0.country}-{0.language}",
        "{0.language}-{0.country}",
        "{0.locale}",
        "{0.code:.2}",
        "{0.country}",
        "{0.language}",
    ):
        for region in regions:
            names.setdefault(form.format(region).lower(), region)
    return names


_BY_NAME = _index()
