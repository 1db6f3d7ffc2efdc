apiVersion: apps/v1
kind: Deployment
metadata:
  name: crawl-mcp
spec:
  # The autoscaler sets the number of replicas.
  selector:
    matchLabels: {app.kubernetes.io/name: crawl-mcp}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app.kubernetes.io/name: crawl-mcp}
    spec:
      automountServiceAccountToken: false
      # Otherwise the Service's name would set CRAWL_MCP_PORT to a URL.
      enableServiceLinks: false
      # The pause before the stop, and then a whole call.
      terminationGracePeriodSeconds: 70
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # This profile refuses Chromium's sandbox. To have the sandbox, copy deploy/seccomp.json to each node's
        # /var/lib/kubelet/seccomp/crawl-mcp.json and use {type: Localhost, localhostProfile: crawl-mcp.json}.
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: crawl-mcp}
      containers:
        - name: server
          image: crawl-mcp
          ports:
            - {name: http, containerPort: 8001}
          env:
            # Replicas must share a token, or each would make its own.
            - name: CRAWL_MCP_AUTH_TOKEN
              valueFrom:
                secretKeyRef: {name: crawl-mcp, key: CRAWL_MCP_AUTH_TOKEN}
            - name: VALKEY_PASSWORD
              valueFrom:
                secretKeyRef: {name: crawl-mcp, key: VALKEY_PASSWORD}
            - {name: CRAWL_MCP_REDIS_URL, value: "redis://:$(VALKEY_PASSWORD)@crawl-mcp-valkey:6379/0"}
            # The default counts the node's cores, not the container's.
            - {name: CRAWL_MCP_EXTRACT_WORKERS, value: "2"}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {cpu: "2", memory: 3Gi}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Calls keep arriving until every node has heard that the pod is going.
            preStop:
              exec:
                command: [sleep, "5"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: shm, mountPath: /dev/shm}
            - {name: data, mountPath: /data}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
        - name: shm
          emptyDir: {medium: Memory, sizeLimit: 1Gi}
        # This replica's own indexes, which it can rebuild from Valkey, and its downloads. For every replica to
        # serve all downloads, also mount a ReadWriteMany claim at /data/downloads.
        - name: data
          emptyDir: {sizeLimit: 8Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: crawl-mcp
spec:
  selector: {app.kubernetes.io/name: crawl-mcp}
  ports:
    - {name: http, port: 8001, targetPort: http}
