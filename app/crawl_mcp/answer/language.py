"""Which language a text is in, and the words of each language that say nothing about a subject."""

import re
from collections import Counter

from crawl_mcp.models import Document

_COMMON_WORDS = {
    "en": "a about an and any are as at be by can could did do does for from had has have how i if in into is it "
    "its me my of on or s should so t that the their them then there these this to was we were what when where "
    "whether which who why will with would you your",
    "de": "als am an auf aus bei das dass dem den der des die ein eine einem einen einer eines es für gibt ich im "
    "in ist kann können man mein meine mit oder sich sie sind und von wann warum was welche welchem welchen "
    "welcher welches wenn wer werden wie wird wo zu zum zur",
    "fr": "à au aux avec ce ces cette comment d dans de des du elle en est et il je l la le les mon ou où par "
    "peut pour pourquoi qu quand que quel quelle quelles quels qui quoi se sont sur un une vous",
    "es": "a al como cómo con cuál cuándo de del dónde el en es esta este la las lo los mi para por puede puedo "
    "que qué se son su un una y",
    "pt": "a ao as com como da das de do dos é em esta este eu na no o onde os para pode por posso qual quando "
    "que são se um uma você",
    "it": "a al che come con cosa da dei del della di dove è e gli i il in la le nel per perché posso può quale "
    "quando questo si sono un una",
    "nl": "aan als bij dat de die dit een en het hoe ik in is je kan met naar of om op te van voor waar waarom "
    "wanneer wat welke worden wordt zijn",
    "sv": "att av de den det en ett för har hur i jag kan med och om på som till vad var varför vilken är",
    "pl": "co czy dla dlaczego do gdzie i jak jaki jest kiedy który lub można na o od przez się są to w z za że",
    "tr": "bir bu da de gibi hangi için ile mi nasıl ne neden nedir nerede olan olarak ve veya",
    "id": "adalah akan apa atau bagaimana dalam dan dari dengan di ini itu ke pada saya untuk yang",
    "ru": "в вы где для если зачем и из или к как какая какие каким какой когда ли мне можно на о от по почему "
    "при с такое то у чем что чтобы это я",
}
STOP_WORDS = {language: frozenset(words.split()) for language, words in _COMMON_WORDS.items()}

# Each script's usual language. Kana comes before Han, which Japanese uses too.
_SCRIPTS = {
    "ja": re.compile(r"[\u3040-\u30ff]"),
    "ko": re.compile(r"[\uac00-\ud7af]"),
    "zh": re.compile(r"[\u3400-\u9fff]"),
    "ru": re.compile(r"[\u0400-\u04ff]"),
    "el": re.compile(r"[\u0386-\u03ce]{4}"),
    "he": re.compile(r"[\u05d0-\u05ea]"),
    "ar": re.compile(r"[\u0620-\u06d3]"),
    "hi": re.compile(r"[\u0900-\u097f]"),
    "th": re.compile(r"[\u0e00-\u0e7f]"),
}
_WORD = re.compile(r"(?<!\S)[^\W\d_]+(?!\S)")
_SAMPLES, _SAMPLE_CHARS = 8, 1000
# Translated manuals are full of code and English names, so this share of the text is enough.
_SCRIPT_SHARE = 0.04


def language_of(document: Document) -> str:
    """A two-letter code. Many pages declare no language, or their template's `en`, so then the text decides."""
    declared = re.match(r"[a-z]{2}\b", document.metadata.get("language", "").lower().replace("_", "-"))
    return declared[0] if declared and declared[0] != "en" else detect_language(document.markdown)


def detect_language(text: str) -> str:
    """By script, then by common words. English when nothing speaks against it."""
    step = max(len(text) // _SAMPLES, _SAMPLE_CHARS)
    sample = " ".join(text[start : start + _SAMPLE_CHARS] for start in range(0, len(text), step))
    if not sample.isascii():
        for language, script in _SCRIPTS.items():
            if len(script.findall(sample)) > _SCRIPT_SHARE * len(sample):
                return language
    words = Counter(word for word in _WORD.findall(sample.lower()) if len(word) > 1)
    counts = {language: sum(words[word] for word in common) for language, common in STOP_WORDS.items()}
    best = max(counts, key=counts.__getitem__)
    # A question has few words to go by.
    return best if counts[best] >= (2 if len(text) < _SAMPLE_CHARS else 5) else "en"
