"""An export as an HTTP response."""

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from sidewalk_app.exports.services import Export


def build_download_response(export: Export) -> StreamingHttpResponse:
    """Return `export` as an attachment."""
    disposition = content_disposition_header(as_attachment=True, filename=export.file_name)
    return StreamingHttpResponse(
        export.content,
        content_type=export.content_type,
        headers={"Content-Disposition": str(disposition)},
    )
