import asyncio
import json
from base64 import b64decode
from io import BytesIO

import pytest
from aiohttp import web
from mcp import Client
from PIL import Image

from crawl_mcp.browser import acting, reading
from crawl_mcp.tools.server import describe_tools
from tests.browser.pages import never_answer, scripted
from tests.support.site import PROSE, article, html

LOGIN = html(
    "<h1>Sign in</h1><form method=post action=/in><label>User name: <input name=user></label>"
    "<input type=password name=pass placeholder=Password><button>Sign in</button></form>"
)


def click(target):
    return {"action": "click", "target": target}


def fill(target, value):
    return {"action": "fill", "target": target, "value": value}


@pytest.fixture
def browse(server):
    return lambda url, *actions, **more: server.call("browse_page", url=url, actions=list(actions), **more)


@pytest.fixture
def no_wait_for_targets(monkeypatch):
    monkeypatch.setattr(acting, "FIND_TIMEOUT_S", 0)


def test_the_description_is_small_flat_and_true():
    (tool,) = [tool for tool in describe_tools() if tool.name == "browse_page"]
    schema = json.dumps(tool.input_schema)
    assert len(tool.description + schema) < 2600
    assert "$ref" not in schema and "anyOf" not in schema
    assert tool.annotations.read_only_hint is False


async def test_a_login_form_is_a_page_to_act_on(browse, site):
    async def sign_in(request):
        form = await request.post()
        return web.Response(
            text=article(f"Hello {form['user']} {len(form['pass'])}"), content_type="text/html"
        )

    site.handle("/in", sign_in)
    url = site.page("/", LOGIN)
    form = await browse(url)
    assert form["success"]
    assert form["controls"] == ["field: User name:", "field: Password", "button: Sign in"]
    for submit in (click("sign in"), {"action": "press", "value": "enter"}):
        page = await browse(url, fill("user name", "keeper"), fill("[name=pass]", "秘密 word"), submit)
        assert (page["title"], page["final_url"], page["steps_done"]) == (
            "Hello keeper 7",
            site.url("/in"),
            3,
        )


async def test_each_step_waits_for_what_it_set_going(browse, site):
    site.page("/more", "{}", delay_s=0.6)
    script = """
        let count = 0, typing;
        const add = (text) => out.append(Object.assign(document.createElement('p'), {textContent: text}));
        more.onclick = () => fetch('/more').then(() => add('Batch ' + ++count));
        q.onkeyup = () => { clearTimeout(typing); typing = setTimeout(() => add('Found ' + q.value), 700) };
        save.onclick = () => { add('Saved'); setTimeout(() => out.lastChild.remove(), 3000) }"""
    body = (
        f"<p>{PROSE * 8}</p><div id=out>Log</div><span id=more>Load more…</span>"
        "<input id=q aria-label=Search><input id=save type=button value=Save>"
    )
    steps = click("Load more"), click("Load more"), fill("Search", "gulls"), click("Save")
    page = await browse(site.page("/", scripted(script, body)), *steps)
    assert "Batch 1\n\nBatch 2\n\nFound gulls\n\nSaved" in page["markdown"]


async def test_selects_checkboxes_frames_shadow_roots_and_dialogs(browse, site):
    site.page("/frame", html("<button onclick=\"this.after('Frame' + ' done')\">Framed</button>"))
    site.page("/echo", '{"said": "received"}', "application/json")
    body = (
        "<form action=/echo target=_blank onsubmit=\"return confirm('Sure?')\">"
        "<label>Port <select name=port><option value=a>Aden<option value=b>Bergen</select></label>"
        "<input id=t type=checkbox name=tide hidden><label for=t>High tide</label>"
        "<div><template shadowrootmode=open><button onclick='document.forms[0].requestSubmit()'>Send"
        "</button></template></div></form><iframe src=/frame></iframe>"
    )
    url = site.page("/", html(body))
    framed = await browse(url, click("Framed"))
    assert "Frame done" in framed["markdown"]
    assert 'select: Port (Aden | Bergen) = "Aden"' in framed["controls"]
    page = await browse(url, fill("Port", "bergen"), fill("High tide", True), click("Send"))
    assert page["final_url"] == site.url("/echo?port=b&tide=on")
    assert "received" in page["markdown"] and page["dialogs"] == ["Sure?"]


async def test_scroll_and_wait_and_other_tools_words_for_them(browse, site):
    script = """new IntersectionObserver(([seen]) => seen.isIntersecting &&
        setTimeout(() => end.textContent = 'The ' + 'cellar', 100)).observe(end)"""
    url = site.page("/", scripted(script, f"<p style='height: 5000px'>{PROSE}</p><p id=end>Stairs</p>"))
    steps = {"type": "Scroll"}, {"type": "wait", "text": "cellar"}, {"type": "scroll", "direction": "top"}
    page = await browse(url, *steps, {"action": "wait", "seconds": 0.01})
    assert page["success"] and "The cellar" in page["markdown"]


@pytest.mark.usefixtures("no_wait_for_targets")
@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (click("Absent"), "Nothing visible"),
        (click("Delete"), "Several things"),
        (click("p >> internal:control=enter-frame"), "Nothing visible"),
        (fill("Count", "hunter2"), "only a number"),
        (fill("Day", "hunter2"), "YYYY-MM-DD"),
        ({"action": "press", "value": "hunter2"}, "not a key"),
        ({"action": "goto", "url": "file:///etc/hostname"}, "http"),
    ],
)
async def test_a_failed_step_names_itself_and_keeps_the_page(browse, site, step, cause, capfd):
    body = (
        "<button onclick=\"this.after('Was' + ' opened')\">Open</button><input type=number title=Count>"
        "<input type=date name=Day><button>Delete one</button><button>Delete all</button><a href=/chart>Chart</a>"
    )
    page = await browse(site.page("/", html(body)), click("Open"), step, click("Open"))
    assert (page["success"], page["error_code"], page["steps_done"]) == (False, "action_failed", 1)
    assert page["error"].startswith(f"Step 2 ({step['action']}") and cause in page["error"]
    assert page["markdown"].count("Was opened") == 1
    assert {"button: Delete all", "link: Chart"} <= set(page["controls"])
    assert "hunter2" not in json.dumps(page) + str(capfd.readouterr())


async def test_a_step_that_leads_to_a_file_was_done(browse, site):
    chart = site.page("/chart", "x", "application/zip")
    page = await browse(site.page("/", article("Gate", "<a href=/chart>Chart</a>")), click("Chart"))
    assert (page["steps_done"], page["file_url"], page["title"]) == (1, chart, "Gate")
    assert "was done" in page["error"] and "failed" not in page["error"]


async def test_goto_takes_a_link_or_a_url_and_passes_the_guard(browse, site, closed_site):
    site.page("/a/second", article("Second"), headers={"Set-Cookie": "seen=1; Path=/"})
    steps = (
        {"action": "goto", "target": "second"},
        {"action": "goto", "value": site.page("/b", "", status=500)},
    )
    page = await browse(site.page("/a/first", article("First")), *steps)
    assert (page["steps_done"], page["status"], site.requests[-1].cookies) == (2, 500, {"seen": "1"})
    assert page["error"].startswith("Every step was done")
    page = await browse(site.url("/a/first"), {"action": "goto", "url": closed_site.url()})
    assert (page["error_code"], closed_site.requests) == ("blocked_address", [])


async def test_fields_show_their_values_but_no_password_does(browse, site):
    body = (
        "<form action=/in><input name=user><textarea name=bio>Old</textarea><input type=password name=pass id=p>"
        "<button type=button onclick=\"p.type = 'text'\">Show</button><button>Send</button></form>"
    )
    url, steps = site.page("/", html(body)), (fill("user", "keeper"), fill("pass", "oar"), click("Show"))
    page = await browse(url, *steps)
    assert page["controls"][:3] == ['field: user = "keeper"', 'field: bio = "Old"', "field: pass = (hidden)"]
    assert "oar" not in page["markdown"]
    site.page("/in", article("Aboard"))
    assert (await browse(url, *steps, click("Send")))["final_url"].endswith(
        "user=keeper&bio=Old&pass=REDACTED"
    )


@pytest.mark.parametrize(
    ("user", "password", "shown"),
    [("keeper", "main", "REDACTED"), ("keeper", "4711", "REDACTED"), ("admin", "admin", "admin")],
)
async def test_a_short_password_is_hidden_where_a_page_repeats_it(browse, site, user, password, shown):
    form = "<form method=post action=/in><input name=user><input type=password name=pass><button>Send</button></form>"
    site.page(
        "/in",
        article(
            "Aboard", f"<p>You typed {password}, not re{password}. <a href=/again?p={password}>Again</a>"
        ),
    )
    page = await browse(site.page("/", html(form)), fill("user", user), fill("pass", password), click("Send"))
    assert f"You typed {shown}, not re{password}. [Again]({site.url('/again')}?p={shown})" in page["markdown"]


async def test_a_step_whose_answer_is_lost_is_not_to_be_tried_again(browse, site):
    async def drop(request):
        request.transport.abort()
        await asyncio.sleep(1)

    site.handle("/pay", drop)
    page = await browse(
        site.page("/", html("<form method=post action=/pay><button>Pay</button></form>")), click("Pay")
    )
    assert page["steps_done"] == 1 and "do not repeat" in page["error"] and "Try again" not in page["error"]


async def test_the_controls_of_rows_do_not_crowd_out_the_others(browse, site):
    row = "<tr><td><input type=checkbox aria-label='Select {0}'><td><button>Edit {0}</button></tr>"
    body = f"<table>{''.join(map(row.format, range(250)))}</table><button>Save</button><input name=q>"
    controls = (await browse(site.page("/", html(body))))["controls"]
    assert {"button: Save", "field: q", "checkbox: Select 0", "button: Edit 0"} <= set(controls)
    assert len(controls) == 9 and "247" in controls[-1]


async def test_a_step_cannot_lead_past_the_guard(browse, site, closed_site):
    page = await browse(site.page("/", article("Gate", f"<a href={closed_site.url()}>In</a>")), click("In"))
    assert (page["error_code"], page["title"]) == ("blocked_address", "Gate")
    assert page["error"].startswith("Step 1") and closed_site.requests == []


async def test_a_step_that_outlasts_the_call_keeps_the_page(browse, site, monkeypatch):
    monkeypatch.setattr(reading.Timing, "waiting_s", 1.5)
    site.handle("/held", never_answer)
    url = site.page("/", article("Gate", "<a href=/held>In</a>"))
    page = await browse(url, click("In"))
    assert (page["error_code"], page["title"]) == ("deadline", "Gate")


@pytest.mark.parametrize(
    "step",
    [
        {"action": "evaluate", "value": "hunter2"},
        {"action": "fill", "value": "hunter2"},
        {"action": "wait", "value": 5000},
        {"action": "click", "target": "a", "script": "hunter2"},
    ],
)
async def test_a_bad_step_is_refused_before_the_visit(server, site, step):
    message = await server.refusal("browse_page", url=site.url(), actions=[step])
    assert "actions.0" in message and "hunter2" not in message
    assert site.requests == []


async def test_a_screenshot_of_noise_beside_a_long_page_fits_one_event(server, site):
    script = """const pen = art.getContext('2d'), noise = pen.createImageData(1280, 720);
        noise.data.forEach((_, at) => noise.data[at] = at % 4 == 3 ? 255 : Math.random() * 256);
        pen.putImageData(noise, 0, 0)"""
    body = "<canvas id=art width=1280 height=720></canvas>" + f"<p>{'灯塔守护者。' * 100}</p>" * 400
    arguments = {"url": site.page("/", scripted(script, body)), "screenshot": True, "max_chars": 0}
    async with Client(server.url, mode="legacy") as client:
        text, picture = (await client.call_tool("browse_page", arguments)).content
    assert "灯塔" in text.text
    with Image.open(BytesIO(b64decode(picture.data))) as shown:
        assert Image.MIME[shown.format] == picture.mime_type
        assert shown.width >= 960 and shown.entropy() > 5
