# One vecmond on every Linux node, for Kubernetes 1.30 or later. Set the image, then:
#
#     kubectl apply -f daemonset.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: vecmond
  labels:
    # No stricter level admits host PIDs.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: vecmond
  namespace: vecmond
data:
  vecmond.conf: |
    [http]
    listen = :9465
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: vecmond
  namespace: vecmond
  labels:
    app.kubernetes.io/name: vecmond
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: vecmond
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: vecmond
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9465"
    spec:
      # vecmond samples only the tasks in its own PID namespace.
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: vecmond
          image: vecmond:1.0.0
          env:
            # The pod's own host name is not the node's.
            - name: VECMOND_NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          ports:
            - name: metrics
              containerPort: 9465
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add:
                # Counters and register captures.
                - PERFMON
                - BPF
                # Remove this where kernel.perf_event_paranoid is 2 or less.
                - SYS_ADMIN
                # Paths and symbols of other users' programs, and the host's view of cgroups.
                - SYS_PTRACE
                - DAC_READ_SEARCH
                - CHECKPOINT_RESTORE
                # The priority of the threads that copy registers.
                - SYS_NICE
                # Starting and stopping the unprivileged children.
                - SETUID
                - SETGID
                - KILL
            seccompProfile:
              type: RuntimeDefault
            # The default profile hides /proc/PID/root of the host's processes, PID 1 among them.
            appArmorProfile:
              type: Unconfined
          # No CPU limit: a throttled thread misses its capture. sampler.budget bounds the cost.
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 256Mi
          readinessProbe:
            httpGet:
              path: /-/ready
              port: metrics
          livenessProbe:
            httpGet:
              path: /-/healthy
              port: metrics
            periodSeconds: 20
          volumeMounts:
            - name: settings
              mountPath: /etc/vecmond
              readOnly: true
            - name: state
              mountPath: /var/lib/vecmond
            # The names of its folders map a pod's UID to its namespace and name.
            - name: pod-logs
              mountPath: /var/log/pods
              readOnly: true
      volumes:
        - name: settings
          configMap:
            name: vecmond
        - name: state
          hostPath:
            path: /var/lib/vecmond
            type: DirectoryOrCreate
        - name: pod-logs
          hostPath:
            path: /var/log/pods
