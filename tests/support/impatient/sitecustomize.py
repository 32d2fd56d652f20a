"""On the command's PYTHONPATH, this shortens how long it keeps retrying, so that no test waits that out."""

import os

from kubectl_safelabel.cluster import backoff

backoff.RETRY_SECONDS = float(os.environ["TEST_RETRY_SECONDS"])
