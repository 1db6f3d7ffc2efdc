"""The reply that shows one page."""

from dataclasses import replace

from crawl_mcp.answer.page_object import Json
from crawl_mcp.answer.view import View
from crawl_mcp.models import Image, Page
from crawl_mcp.tools.tool import Call, Reply


async def show_page(
    call: Call, page: Page, view: View, extra: Json | None = None, images: tuple[Image, ...] = ()
) -> Reply:
    """`extra` keys and `images` join the result, and the text makes room for them."""
    if page.document and page.document.image:
        images = (page.document.image, *images)
    if view.max_chars is not None:
        view = replace(view, reserved=sum(len(image.data) for image in images) * 4 // 3)
    (shown,) = await call.services.presenter.show([page], view, [extra or {}])
    return Reply(shown, images)
