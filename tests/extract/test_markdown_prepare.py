import pytest
from selectolax.lexbor import LexborHTMLParser

from crawl_mcp.extract.markdown.prepare import prepare
from tests.support.site import PROSE


def words(html, around=f"<h1>Light</h1><p>{PROSE}</p>"):
    tree = LexborHTMLParser(f"<!doctype html><body>{around}{html}")
    prepare(tree)
    return " ".join(tree.body.text(separator=" ").replace(PROSE, "").split()).removeprefix("Light").strip()


@pytest.mark.parametrize(
    "html",
    [
        "<p hidden>x</p>",
        "<p style='color: red; DISPLAY: none !important'>x</p>",
        "<p style='visibility:hidden'>x</p>",
        "<p style='position:absolute; left:-9999px'>x</p>",
        "<span style='font-size:0'>x</span>",
        "<span style='opacity: 0'>x</span>",
        "<p class='d-none'>x</p>",
        "<span class='sr-only'>x</span>",
        "<style>.aside-note { display: none }</style><p class='aside-note'>x</p>",
        "<div class='product-description w-full'><p hidden>x</p></div>",
        "<div class='cookie-panel' hidden>x</div>",
        f"<div style='display:none'>{'A long hidden instruction. ' * 40}</div>",
        "<template><p>x</p></template><script>x</script><!-- x -->",
        "<select><option>x</select><textarea>x</textarea><button>Send</button><input value='x'>",
        "<svg><title>x</title></svg><i class='material-icons'>x</i><iframe>x</iframe>",
    ],
)
def test_unseen_text_and_controls_go(html):
    assert words(html) == ""


@pytest.mark.parametrize(
    "html",
    [
        "<div role='tabpanel' hidden>kept</div>",
        "<div hidden='until-found'>kept</div>",
        "<button aria-controls='p'>Open</button><hr><div id='p' hidden>kept</div>",
        "<div class='accordion'><div style='display:none'>kept</div></div>",
        "<span class='read-more-text' style='display:none'>kept</span>",
        "<span class='hidden'>kept</span><button>Read more</button>",
        "<details><p>kept</p></details>",
        "<p class='hidden md:block'>kept</p>",
        "<p class='d-none d-lg-block'>kept</p>",
        "<p style='opacity:0; transform:translateY(9px)'>kept</p>",
        "<p style='font-size:0.9em; backface-visibility:hidden'>kept</p>",
        "<div style='font-size:0'><p style='font-size:14px'>kept</p></div>",
        "<style>.a { display: none } .open .a { display: block }</style><p class='a'>kept</p>",
        "<style>@media print { p { color: red } .a { display: none } }</style><p class='a'>kept</p>",
        "<noscript><style>.a { display: none }</style></noscript><p class='a'>kept</p>",
        "<p aria-hidden='true'>kept</p>",
        "<noscript><p>kept</p></noscript>",
        "<form><label>kept</label><input></form>",
        "<button class='faq-question'>kept</button>",
        "<table><tr><td><svg></svg><span class='sr-only'>kept</span></table>",
    ],
)
def test_text_that_a_visitor_can_reach_stays(html):
    assert words(html) == "kept"


def test_a_page_hidden_until_its_script_runs_stays():
    assert words("<div style='display:none'><h1>Title</h1><p>Body</p></div>", around="") == "Title Body"


def test_a_streamed_part_replaces_its_loading_notice():
    html = (
        "<main>one <!--$?--><template id='B:0'></template><p>Loading</p><!--/$--> four</main>"
        "<div hidden id='S:1'>two <template id='P:2'></template></div><div hidden id='S:2'>three</div>"
        '<script>$RS("S:2","P:2");$RC("B:0","S:1")</script>'
    )
    assert words(html) == "one two three four"


def test_declarative_shadow_roots_fill_their_slots():
    html = (
        "<x-card><template shadowrootmode='open'><style>p{}</style><p>one <slot name='a'>unused</slot> "
        "<slot name='b'>three</slot> <slot></slot></p><x-note><template shadowrootmode='open'>five</template></x-note>"
        "</template>four<b slot='a'>two</b><b slot='nowhere'>unseen</b></x-card>"
    )
    assert words(html) == "one two three four five"


@pytest.mark.parametrize(
    "html",
    [
        "<div hidden id='S:0'><template id='B:0'></template>kept</div><script>$RC(\"B:0\",\"S:0\")</script>",
        "<div id='p'><b role='tab' aria-controls='p'>kept</b></div>",
        "<div role='tab' id='p' aria-controls='p'>kept</div>",
        "kept<svg><template shadowrootmode='open'>",
        "<html class='math latex sr-only w3-code copybtn' hidden><body class='cm-editor jammer hidden'>kept",
    ],
)
def test_markup_that_refers_to_itself_loses_nothing(html):
    assert words(html) == "kept"


def test_a_heading_that_links_back_to_the_contents_keeps_its_text():
    html = "<h2><a href='#id2' role='doc-backlink'>Tides</a></h2><p>Note <a href='#r' role='doc-backlink'>↩</a></p>"
    assert words(html) == "Tides Note"


def test_the_browsers_verdict_replaces_guesses():
    tree = LexborHTMLParser(
        "<html data-computed-style><p class='hidden'>shown</p><div class='tab-panel' hidden='always'>copy</div>"
    )
    prepare(tree)
    assert tree.body.text() == "shown"


def test_a_sale_keeps_both_its_prices():
    html = (
        "<del aria-hidden='true'>249€</del><span class='screen-reader-text'>Was 249€.</span>"
        "<ins aria-hidden='true'>149€</ins><span class='screen-reader-text'>Now 149€.</span>"
    )
    assert words(html) == "Was 249€. Now 149€."
