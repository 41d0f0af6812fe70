# From the repository's root, after `npm ci`:
#   docker build -f clients/agent/Dockerfile -t IMAGE dist
FROM node:24-alpine
COPY agent.mjs /app/agent.mjs
USER 65532:65532
ENTRYPOINT ["node", "/app/agent.mjs"]
