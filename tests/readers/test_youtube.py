"""The replies have the shapes that youtube-transcript-api parses, as YouTube documents none of them."""

import json

import pytest
from aiohttp import web
from yarl import URL

from crawl_mcp.readers.youtube import video_id_of

VIDEO = "abc-DEF_123"
SITE = "www.youtube.com"
DETAILS = {
    "title": "Der Leuchtturm",
    "author": "Harbour TV",
    "lengthSeconds": "3725",
    "shortDescription": "A <tour>.\n\n0:00 Arrival\n1:00 - The stairs\n(1:01:00) The lamp",
}
REFUSED = {"playabilityStatus": {"status": "LOGIN_REQUIRED", "reason": "Sign in to confirm you’re not a bot"}}


def track(language, **fields):
    address = f"https://{SITE}/api/timedtext?v={VIDEO}&lang={language}&kind={fields.get('kind', '')}"
    return {"baseUrl": address, "languageCode": language, "name": {"runs": [{"text": language}]}} | fields


def watch_page(extra=""):
    player = json.dumps({"videoDetails": DETAILS})
    return (
        f'<script>var ytInitialPlayerResponse = {player};set({{"INNERTUBE_API_KEY":"key"}});{extra}</script>'
    )


@pytest.fixture
def video(services):
    async def player(request):
        assert (await request.json())["videoId"] == VIDEO
        tracks = {"captionTracks": [track("en"), track("de", kind="asr"), track("de-DE")]}
        return web.json_response(
            {"playabilityStatus": {"status": "OK"}, "captions": {"playerCaptionsTracklistRenderer": tracks}}
        )

    lines = {0: "Wir sind", 2: "da &amp;amp; froh.", 50: "Es regnet.", 61: "Hinauf.", 3700: "Licht."}
    texts = "".join(f'<text start="{start}" dur="2">{text}</text>' for start, text in lines.items())
    services.reply(f"{SITE}/watch", watch_page(), content_type="text/html")
    services.reply(f"{SITE}/youtubei/v1/player", player)
    services.reply(f"{SITE}/api/timedtext", f"<transcript>{texts}</transcript>", content_type="text/xml")


async def test_a_video_is_its_transcript_by_chapter_in_the_spoken_language(server, services, video):
    page = await server.read(f"https://youtu.be/{VIDEO}?si=share")
    assert (page["title"], page["method"], "incomplete" in page) == ("Der Leuchtturm", "site_api", False)
    assert "Harbour TV · 1:02:05" in page["markdown"] and "- 1:01:00 The lamp" in page["markdown"]
    assert page["markdown"].partition("## Transcript: de-DE")[2].strip().split("\n\n") == [
        "### Arrival",
        "(0:00) Wir sind da & froh.",
        "(0:50) Es regnet.",
        "### The stairs",
        "(1:01) Hinauf.",
        "### The lamp",
        "(1:01:40) Licht.",
    ]
    assert [request.method for request in services.requests] == ["GET", "POST", "GET"]


async def test_the_players_own_chapters_come_first(server, services, video):
    chapter = '{"chapterRenderer":{"title":{"simpleText":"Whole tour"},"timeRangeStartMillis":0}}'
    services.reply(f"{SITE}/watch", watch_page(chapter), content_type="text/html")
    markdown = (await server.read(f"https://youtu.be/{VIDEO}"))["markdown"]
    assert "### Whole tour" in markdown and "### Arrival" not in markdown


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("youtubei/v1/player", {"playabilityStatus": {"status": "OK"}}, "no captions"),
        ("youtubei/v1/player", REFUSED, "refused"),
        ("api/timedtext", "", "no transcript"),
        ("api/timedtext", "<transcript/>", "empty"),
    ],
)
async def test_a_missing_transcript_is_named_beside_the_details(server, services, video, path, body, cause):
    services.reply(f"{SITE}/{path}", body)
    page = await server.read(f"https://youtu.be/{VIDEO}")
    assert (page["title"], cause in page["incomplete"]) == ("Der Leuchtturm", True)


async def test_a_refused_player_leaves_the_title_and_description(server, services):
    layout = {
        "INNERTUBE_API_KEY": "key",
        "videoPrimaryInfoRenderer": {"title": {"runs": [{"text": "Der Leuchtturm"}]}},
        "attributedDescription": {"content": "A tour."},
    }
    services.reply(f"{SITE}/watch", json.dumps(layout, separators=",:"), content_type="text/html")
    services.reply(f"{SITE}/youtubei/v1/player", REFUSED)
    page = await server.read(f"https://youtu.be/{VIDEO}")
    assert page["markdown"].split() == ["#", "Der", "Leuchtturm", "A", "tour."]
    assert "refused" in page["incomplete"]


async def test_consent_is_never_given(server, services):
    form = '<form action="https://consent.youtube.com/s"><input name="v" value="cb.1"></form>'
    services.reply(f"{SITE}/watch", form, content_type="text/html")
    assert (await server.read(f"https://youtu.be/{VIDEO}"))["title"] == "The ordinary page"
    assert {request.headers["Cookie"] for request in services.asked(SITE)} == {"SOCS=CAE="}


async def test_a_429_pauses_the_reader(own_server, services):
    services.reply(f"{SITE}/watch", "", 429)
    for video_id in (VIDEO, VIDEO[::-1]):
        assert (await own_server.read(f"https://youtu.be/{video_id}"))["title"] == "The ordinary page"
    assert len({request.query["v"] for request in services.asked(SITE)}) == 1


@pytest.mark.parametrize(
    ("address", "found"),
    [
        *[(f"m.youtube.com/{path}", VIDEO) for path in (f"watch?list=1&v={VIDEO}&t=9", f"shorts/{VIDEO}/")],
        (f"www.youtube-nocookie.com/embed/{VIDEO}", VIDEO),
        *[(f"youtube.com/{path}", None) for path in ("watch?v=short", "playlist?list=1", VIDEO)],
        (f"example.com/watch?v={VIDEO}", None),
    ],
)
def test_which_addresses_are_videos(address, found):
    assert video_id_of(URL(f"https://{address}")) == found
