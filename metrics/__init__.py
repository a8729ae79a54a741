"""Metrics with intervals and paired tests, on numpy. Usable alone: nothing here loads Prefect.

>>> roc_auc([1, 1, 0, 0], [0.1, 0.5, 0.4, 0.9])
0.25
"""

from heldout.metrics.comparing import Labels as Labels
from heldout.metrics.comparing import Scores as Scores
from heldout.metrics.comparing import compare as compare
from heldout.metrics.curves import confusion_matrix as confusion_matrix
from heldout.metrics.curves import precision_recall_curve as precision_recall_curve
from heldout.metrics.curves import roc_curve as roc_curve
from heldout.metrics.functions import of_labels, of_probabilities, of_scores, of_values

accuracy = of_labels("accuracy")
balanced_accuracy = of_labels("balanced_accuracy")
precision = of_labels("precision")
recall = of_labels("recall")
tnr = of_labels("tnr")
fpr = of_labels("fpr")
fnr = of_labels("fnr")
npv = of_labels("npv")
f1 = of_labels("f1")
fbeta = of_labels("fbeta")
mcc = of_labels("mcc")
kappa = of_labels("kappa")
youden_j = of_labels("youden_j")
precision_weighted = of_labels("precision_weighted")
recall_weighted = of_labels("recall_weighted")
tnr_weighted = of_labels("tnr_weighted")
fpr_weighted = of_labels("fpr_weighted")
fnr_weighted = of_labels("fnr_weighted")
npv_weighted = of_labels("npv_weighted")
f1_weighted = of_labels("f1_weighted")
fbeta_weighted = of_labels("fbeta_weighted")
youden_j_weighted = of_labels("youden_j_weighted")
tpr = sensitivity = recall
specificity = tnr

roc_auc = of_scores("roc_auc")
average_precision = of_scores("average_precision")
roc_auc_weighted = of_scores("roc_auc_weighted")
average_precision_weighted = of_scores("average_precision_weighted")
roc_auc_ovo = of_scores("roc_auc_ovo")
top_k_accuracy = of_scores("top_k_accuracy")

log_loss = of_probabilities("log_loss")
brier = of_probabilities("brier")
ece = of_probabilities("ece")

r2 = of_values("r2")
rmse = of_values("rmse")
mse = of_values("mse")
mae = of_values("mae")
median_ae = of_values("median_ae")
mape = of_values("mape")
bias = of_values("bias")
