# Kin in a container. Build it from the root of the checkout: docker build -f deploy/Dockerfile .
FROM python:3.13-slim-bookworm

RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap curl git make openssh-client \
    && rm -rf /var/lib/apt/lists/*

# Kin has a venv of its own, off PATH, so that gates find the image's Python and not Kin's.
RUN --mount=type=bind,target=/source \
    python -m venv /opt/kin \
    && /opt/kin/bin/pip install --no-cache-dir --constraint /source/pins.txt /source \
    && ln -s /opt/kin/bin/kin /opt/kin/lib/python3*/site-packages/claude_agent_sdk/_bundled/claude /usr/local/bin/

# The ids of whoever owns the mounted projects: git refuses a repository that belongs to another user.
ARG OWNER_UID=1000
ARG OWNER_GID=1000
RUN if [ "$OWNER_UID" = 0 ]; then echo "Set OWNER_UID to the ordinary user who owns the projects, not to root." >&2; exit 1; fi \
    && groupadd --non-unique --gid "$OWNER_GID" kin \
    && useradd --create-home --uid "$OWNER_UID" --gid "$OWNER_GID" kin \
    && install -d -o kin -g kin /projects

USER kin
WORKDIR /home/kin
ENV KIN_PROJECTS_FOLDER=/projects KIN_DASHBOARD_PORT=8765
# Kin's home, the Claude login and the agents' transcripts.
VOLUME /home/kin

HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
    CMD python -c "import http.client, os, sys; kin = http.client.HTTPConnection('127.0.0.1', int(os.environ['KIN_DASHBOARD_PORT']), timeout=5); kin.request('GET', '/health'); sys.exit(kin.getresponse().status != 200)"

CMD ["kin", "serve"]
